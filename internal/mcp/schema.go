package mcp

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// longDescriptions do not fit on the line of a field, whose tag has their key instead.
var longDescriptions = map[string]string{
	"$source":   "a folder within the server's roots, such as \".\", or an https or ssh git URL",
	"$runtimes": "versions in place of the repository's, such as {\"python\":\"3.11\"}",
}

// anyReply is each tool's output schema. Every conversation pays for the list, and a model reads the reply itself.
var anyReply = &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}

// portableSchemas lists the tools in a form that every host takes. Some refuse a
// type that is a list, or an object with no properties, and then fail every
// request. Calls are still checked against the SDK's own, which take null for absent.
func portableSchemas(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, req)
		if list, ok := result.(*sdk.ListToolsResult); ok && err == nil {
			for i, shared := range list.Tools {
				tool := *shared
				if schema, ok := tool.InputSchema.(*jsonschema.Schema); ok {
					tool.InputSchema = portable(schema.CloneSchemas())
				}
				list.Tools[i] = &tool
			}
		}
		return result, err
	}
}

// portable rewrites s in place.
func portable(s *jsonschema.Schema) *jsonschema.Schema {
	if s == nil {
		return nil
	}
	s.Description = cmp.Or(longDescriptions[s.Description], s.Description)
	types := slices.DeleteFunc(slices.Clone(s.Types), func(name string) bool { return name == "null" })
	if len(types) == 1 {
		s.Type, s.Types = types[0], nil
	}
	if s.Type == "object" && s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{}
	}
	for name, property := range s.Properties {
		s.Properties[name] = portable(property)
	}
	s.Items, s.AdditionalProperties = portable(s.Items), portable(s.AdditionalProperties)
	return s
}
