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
	"$maxBytes":       "the size of the whole reply, about half of which is content; default 10000, at most 500000",
	"$source":         "a folder within the server's roots, such as \".\", or an https or ssh git URL",
	"$runtimes":       "versions in place of those that the repository asks for, such as {\"python\":\"3.11\"}",
	"$packages":       "names, each with a version if you want one, as the project's manager writes it",
	"$keptUntil":      "an earlier session left changes in it; any use before this time reopens it",
	"$timeoutSeconds": "when to kill it; default 1800, or a week in the background",
	"$status":         "of the tests: passed, failed, no-tests, or error if they did not run to their end",
	"$stdoutFile":     "the file in the sandbox that holds all of a stdout that was cut",
	"$waitSeconds":    "how long to wait before replying with a job to wait on; default 40",
}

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
					tool.InputSchema = portable(schema.CloneSchemas(), false)
				}
				if schema, ok := tool.OutputSchema.(*jsonschema.Schema); ok {
					tool.OutputSchema = portable(schema.CloneSchemas(), true)
				}
				list.Tools[i] = &tool
			}
		}
		return result, err
	}
}

// portable rewrites s in place. A reply may hold a null, so its schema keeps that choice.
func portable(s *jsonschema.Schema, keepNull bool) *jsonschema.Schema {
	if s == nil {
		return nil
	}
	s.Description = cmp.Or(longDescriptions[s.Description], s.Description)
	nullable := slices.Contains(s.Types, "null")
	types := slices.DeleteFunc(slices.Clone(s.Types), func(name string) bool { return name == "null" })
	if len(types) == 1 {
		s.Type, s.Types = types[0], nil
	}
	if s.Type == "object" && s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{}
	}
	for name, property := range s.Properties {
		s.Properties[name] = portable(property, keepNull)
	}
	s.Items, s.AdditionalProperties = portable(s.Items, keepNull), portable(s.AdditionalProperties, keepNull)
	if nullable && keepNull {
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s, {Type: "null"}}}
	}
	return s
}
