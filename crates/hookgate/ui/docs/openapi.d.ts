/** The parts of OpenAPI 3.1 that the reference shows. */
declare namespace OpenApi {
  interface Spec {
    info: { version: string; description?: string };
    tags?: { name: string; description?: string }[];
    paths: Record<string, Record<string, Operation>>;
    security?: object[];
  }

  interface Operation {
    operationId?: string;
    tags?: string[];
    summary?: string;
    description?: string;
    security?: object[];
    parameters?: Parameter[];
    requestBody?: Body;
    responses: Record<string, Body>;
  }

  interface Parameter {
    $ref?: string;
    name: string;
    in: string;
    required?: boolean;
    description?: string;
    schema?: Schema;
  }

  interface Body {
    $ref?: string;
    description?: string;
    content?: Record<string, { schema?: Schema }>;
  }

  interface Schema {
    $ref?: string;
    type?: string | string[];
    format?: string;
    description?: string;
    enum?: unknown[];
    default?: unknown;
    examples?: unknown[];
    example?: unknown;
    required?: string[];
    properties?: Record<string, Schema>;
    items?: Schema;
    allOf?: Schema[];
    oneOf?: Schema[];
    anyOf?: Schema[];
  }
}
