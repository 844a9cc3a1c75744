import type { QueryCommandInput } from '@aws-sdk/client-dynamodb';
import { decodeCursor, encodeCursor, type IndexName, type Query, rangeOf } from '../store.js';
import { type Attributes, fromKey, keyNames, toKey } from './table.js';

function compare(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}

export function cursorAt(attributes: Attributes, index: IndexName | undefined): string {
  const { pk, sk } = fromKey(attributes);
  return encodeCursor([fromKey(attributes, index).sk, pk, sk]);
}

function boundsOf(query: Query): [condition: string, values: Attributes] {
  const { from, below } = rangeOf(query);
  const sk = keyNames(query.index).sk;
  if (!query.from && query.below === undefined)
    return from ? [` AND begins_with(${sk}, :from)`, { ':from': { S: from } }] : ['', {}];
  // DynamoDB takes no empty key, and has no half-open range: the caller drops an item that stands at `below`.
  if (!from) return [` AND ${sk} < :below`, { ':below': { S: below } }];
  return [` AND ${sk} BETWEEN :from AND :below`, { ':from': { S: from }, ':below': { S: below } }];
}

/** The request for a query's page, or undefined if nothing can be in it. DynamoDB refuses such a range or start. */
export function rangeRequest(query: Query): Omit<QueryCommandInput, 'TableName'> | undefined {
  const { index, descending = false } = query;
  const { from, below } = rangeOf(query);
  let start: Attributes | undefined;
  if (query.cursor !== undefined) {
    const [order, pk, sk] = decodeCursor(query.cursor, 3) as [string, string, string];
    const [early, late] = [compare(order, from) < 0, compare(order, below) >= 0];
    if (descending ? early : late) return undefined;
    if (!early && !late) start = { ...toKey({ pk, sk }), ...toKey({ pk: query.pk, sk: order }, index) };
  }
  if (compare(from, below) >= 0) return undefined;
  const [bounds, values] = boundsOf(query);
  return {
    IndexName: index,
    ConsistentRead: !index,
    KeyConditionExpression: `${keyNames(index).pk} = :pk${bounds}`,
    ExpressionAttributeValues: { ':pk': { S: query.pk }, ...values },
    ScanIndexForward: !descending,
    ExclusiveStartKey: start,
  };
}
