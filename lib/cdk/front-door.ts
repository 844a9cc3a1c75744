import { AccessLogFormat } from 'aws-cdk-lib/aws-apigateway';
import { HttpApi, HttpStage, LogGroupLogDestination } from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { acknowledge } from './acknowledge.js';
import type { Deployment } from './deployment.js';
import { addLogGroup } from './functions.js';

/** The query is left out, since Azkaban's clients put their session in it. */
const ACCESS_LOG = {
  time: '$context.requestTime',
  id: '$context.requestId',
  ip: '$context.identity.sourceIp',
  method: '$context.httpMethod',
  path: '$context.path',
  status: '$context.status',
  ms: '$context.responseLatency',
};

/** Requests a second. The address is public, so this bounds what strangers can add to the bill. */
const THROTTLE = { rateLimit: 100, burstLimit: 500 };

/** An HTTP API that hands every path, with no prefix, to `handler`. */
export function addHttpApi(scope: Construct, { settings, logRetention }: Deployment, handler: IFunction): HttpApi {
  const httpApi = new HttpApi(scope, 'Http', {
    apiName: settings.name,
    defaultIntegration: new HttpLambdaIntegration('Api', handler),
    createDefaultStage: false,
  });
  new HttpStage(httpApi, 'DefaultStage', {
    httpApi,
    autoDeploy: true,
    throttle: THROTTLE,
    accessLogSettings: {
      destination: new LogGroupLogDestination(addLogGroup(scope, 'AccessLogs', logRetention)),
      format: AccessLogFormat.custom(JSON.stringify(ACCESS_LOG)),
    },
  });
  acknowledge(httpApi, 'APIG4', 'The application checks a token on every route that serves data.');
  return httpApi;
}
