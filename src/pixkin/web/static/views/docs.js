// The API's reference, drawn from its OpenAPI description.

import { describeApi } from "../api.js";
import { h } from "../dom.js";

export async function docs() {
  const { paths, components } = await describeApi();
  const resolved = (schema) => (schema?.$ref ? components.schemas[schema.$ref.split("/").at(-1)] : schema);
  const shape = (given) => {
    const schema = resolved(given);
    if (schema.anyOf) return schema.anyOf.map(shape).join(" | ");
    if (schema.enum) return schema.enum.join(" | ");
    if (schema.items) return `[${shape(schema.items)}]`;
    if (!schema.properties) return schema.format ?? schema.type;
    return `{${Object.entries(schema.properties).map(([name, field]) => `${name}: ${shape(field)}`).join(", ")}}`;
  };
  const part = (title, text) => text && [h("dt", {}, title), h("dd", {}, h("code", {}, text))];
  const content = (message) => message?.content && shape(Object.values(message.content)[0].schema);
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { description, parameters = [], requestBody, responses }]) =>
      h(
        "section.group",
        {},
        h("h2", {}, h("code", {}, `${method.toUpperCase()} ${path}`)),
        h("p", {}, description),
        h(
          "dl",
          {},
          part("Parameters", parameters.map(({ name, schema }) => `${name}: ${shape(schema)}`).join(", ")),
          part("Body", content(requestBody)),
          part("Reply", content(responses[200] ?? responses[202])),
        ),
      ),
    ),
  );
  return [
    h(
      "header",
      {},
      h("h1", {}, "REST API"),
      h("span.muted", {}, "Send the token as Authorization: Bearer TOKEN"),
      h("a.button", { href: "/openapi.json" }, "OpenAPI description"),
    ),
    h(".scroll", {}, operations),
  ];
}
