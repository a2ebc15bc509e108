// Prints an OTLP request as Datadog's decoder reads it.
import { readFileSync } from 'node:fs';
import { ExportProfilesServiceRequest } from 'pprof-format/otel';

const request = ExportProfilesServiceRequest.decode(new Uint8Array(readFileSync(process.argv[2])));

console.log(JSON.stringify(request, (key, value) => {
  if (key === 'stringTable') return value.strings;
  if (value instanceof Uint8Array) return Buffer.from(value).toString('hex');
  return typeof value === 'bigint' ? Number(value) : value;
}));
