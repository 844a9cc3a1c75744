# A pool's worker. Build it in a checkout, and start your own image FROM it to add your tools: see docs/pools.md.
FROM node:24-slim AS build
WORKDIR /source
COPY . .
RUN npm ci && npm pack --pack-destination /tmp

FROM node:24-slim
RUN --mount=from=build,source=/tmp,target=/packed \
  npm install --global /packed/millrace-*.tgz && npm cache clean --force
USER node
WORKDIR /home/node
# With no shell in between, SIGTERM reaches the worker and it drains.
ENTRYPOINT ["millrace"]
CMD ["worker", "--help"]
