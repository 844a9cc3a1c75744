#!/bin/sh
# Sums a file of orders. The JSON goes to the jobs directly after this one, as properties.
awk -F, 'NR > 1 { n++; sum += $2 } END { printf "{\"orders\": %d, \"cents\": %d}", n, sum }' "$1" > "$JOB_OUTPUT_PROP_FILE"
