// The API's reference, drawn from its OpenAPI description. web/examples.py makes the examples.

import { keyed } from "../access.js";
import { describeApi } from "../api.js";
import { count, h } from "../dom.js";

const number = (value) => value.toLocaleString("en");
const NO_REAL_LIMIT = 2 ** 53;

function range(least, most, unit) {
  const [from, to] = [least, most < NO_REAL_LIMIT ? most : undefined];
  const last = (value) => (unit ? count(value, unit) : number(value));
  if (to === undefined) return from === undefined ? null : `at least ${last(from)}`;
  if (from === to) return last(to);
  return from === undefined ? `up to ${last(to)}` : `${number(from)} to ${last(to)}`;
}

export async function docs() {
  const { paths, components } = await describeApi();
  const resolved = (schema) => (schema.$ref ? components.schemas[schema.$ref.split("/").at(-1)] : schema);
  const plain = (schema) => resolved(schema.anyOf?.[0] ?? schema);

  function shape(given) {
    const schema = resolved(given);
    if (schema.anyOf) return schema.anyOf.map(shape).join(" | ");
    if (schema.enum) return schema.enum.join(" | ");
    if (schema.prefixItems) return `[${schema.prefixItems.map(shape).join(", ")}]`;
    if (schema.items) return `[${shape(schema.items)}]`;
    if (schema.additionalProperties?.type) return `{string: ${shape(schema.additionalProperties)}}`;
    if (!schema.properties) return schema.format ?? schema.type;
    return `{${Object.entries(schema.properties).map(([name, field]) => `${name}: ${shape(field)}`).join(", ")}}`;
  }

  function row({ name, schema, required, description = schema.description, in: place }) {
    const { minimum, maximum, minLength, maxLength, minItems, maxItems } = plain(schema);
    const facts = [
      place === "header" && "a header",
      required && "required",
      schema.default != null && `default ${JSON.stringify(schema.default)}`,
      range(minimum, maximum),
      range(minLength, maxLength, "character"),
      range(minItems, maxItems, "item"),
    ];
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, h("code", {}, name)),
      h("td", {}, h("code", {}, shape(required ? schema : plain(schema)))),
      h("td", {}, facts.filter(Boolean).join(", ")),
      h("td", {}, prose(description)),
    );
  }

  function section(path, method, { description, parameters = [], requestBody, responses, "x-example": example }) {
    const schemaOf = (message) => message?.content && plain(Object.values(message.content)[0].schema);
    const [body, reply] = [schemaOf(requestBody), schemaOf(responses[200] ?? responses[202])];
    const fields = Object.entries(body?.properties ?? {}).map(([name, schema]) => ({
      name,
      schema,
      required: body.required?.includes(name),
    }));
    const table = (rows) => rows.length > 0 && h("table", {}, rows.map(row));
    const part = (title, content) => content && [h("dt", {}, title), h("dd", {}, content)];
    return h(
      "section.group.route",
      {},
      h("h2", {}, h("code", {}, `${method.toUpperCase()} ${path}`)),
      description.split("\n\n").map((paragraph) => h("p", {}, prose(paragraph))),
      h(
        "dl",
        {},
        part("Example", h("code.command", {}, example.replace("$PIXKIN", location.origin))),
        part("Parameters", table(parameters)),
        part("Body", table(fields) || (body && "The bytes of the file.")),
        part("Reply", reply && h("code", {}, shape(reply))),
      ),
    );
  }

  const advice =
    "Set `TOKEN` to what follows `token=` in the link that `pixkin serve` printed, and `UPLOAD` to the id of an " +
    "upload. The examples are real: one that labels or undoes will change your collection. Ids, labels and `photo.jpg` stand for your own.";
  return [
    h("header", {}, h("h1", {}, "REST API"), h("span.muted"), h("a.button", { href: keyed("/openapi.json") }, "OpenAPI description")),
    h(
      ".scroll",
      {},
      h("p.route-advice", {}, prose(advice)),
      Object.entries(paths).map(([path, methods]) => Object.entries(methods).map((entry) => section(path, ...entry))),
    ),
  ];
}

// Descriptions mark code with backticks.
const prose = (text = "") => text.split("`").map((piece, index) => (index % 2 ? h("code", {}, piece) : piece));
