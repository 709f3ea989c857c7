package compile

import (
	"maps"
	"math/big"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/rivet-fleet/rivet-fleet/snapshot"
)

// compilation gathers one host's catalog.
type compilation struct {
	*evaluator
	resources []resource
	files     fileSet
	outputs   map[string]cty.Value
	failures  []*failure
	secret    bool
}

// Compile evaluates the site for one host of a fleet.
// There is no catalog if any problem is more than a Warning.
func (s *Site) Compile(name string, snap *snapshot.Snapshot, fleet *Fleet) (*Catalog, []Problem) {
	c := compilation{evaluator: newEvaluator(s, fleet), outputs: map[string]cty.Value{}}
	maps.Copy(c.roots.Variables, newSource(snap, "", "").roots)
	c.roots.Variables["host"], c.roots.Variables["vars"] = cty.StringVal(name), lazy(variables{fleet.declared(name), "vars"})
	c.evaluateBlocks()
	if len(c.failures) > 0 {
		return nil, s.problems(c.failures)
	}
	c.usage.gather(&c.usage, map[*usage]bool{})
	catalog := &Catalog{Files: c.files.list, Secret: c.secret}
	catalog.JSON = encodeCatalog(content{append([]resource{}, c.resources...), native(cty.ObjectVal(c.outputs))}, c.usage.facts(), snap.Target, name, c.secret)
	return catalog, s.problems(slices.Collect(maps.Values(c.usage.warnings)))
}

// with adds count or each to the roots.
func (c *compilation) with(name string, attributes map[string]cty.Value) *hcl.EvalContext {
	in := c.roots.NewChild()
	in.Variables = map[string]cty.Value{name: cty.ObjectVal(attributes)}
	return in
}

// evaluateBlocks goes on after a block that fails, unless that has used up the host's budget.
func (c *compilation) evaluateBlocks() {
	defer func() {
		switch stop := recover().(type) {
		case nil:
		case overBudget:
			c.failures = append(c.failures, stop.failure)
		default:
			panic(stop)
		}
	}()
	for _, block := range c.site.resources {
		c.finishBlock(c.expand(block))
	}
	for _, block := range c.site.outputs {
		c.finishBlock(c.output(block))
	}
}

func (c *compilation) finishBlock(f *failure) {
	if f != nil {
		c.failures = append(c.failures, f)
	}
	c.secret, c.secrets = c.secret || c.secrets > 0, 0
}

func (c *compilation) expand(block *resourceBlock) *failure {
	switch {
	case block.count != nil:
		count, f := c.count(block)
		for i := 0; i < count && f == nil; i++ {
			index := cty.NumberIntVal(int64(i))
			f = c.instance(block, index, false, c.with("count", map[string]cty.Value{"index": index}))
		}
		return f
	case block.forEach != nil:
		return c.each(block)
	default:
		return c.instance(block, cty.NullVal(cty.String), false, c.roots)
	}
}

func (c *compilation) count(block *resourceBlock) (int, *failure) {
	value, f := c.need(block.count.Expr, c.roots)
	if f == nil {
		value, f = primitive(cty.Number, value, block.count.Expr.Range())
	}
	if f != nil {
		return 0, f
	}
	at, number := block.count.Expr.Range(), value.AsBigFloat()
	switch {
	case !number.IsInt() || number.Sign() < 0:
		f = invalid(at, "count is %.40s, and must be a whole number that is not negative", numberText(value))
	case number.Cmp(big.NewFloat(maxResources)) > 0:
		f = failed(OverLimit, at, "count is %.40s, and the limit is %d", numberText(value), maxResources)
	}
	count, _ := number.Int64()
	return int(count), c.redact(f, "count is out of range")
}

// each makes a resource for every entry of a map, or every string of a list.
func (c *compilation) each(block *resourceBlock) *failure {
	at := block.forEach.Expr.Range()
	collection, f := c.eval(block.forEach.Expr, c.roots)
	if f == nil {
		collection, f = c.open(collection, at)
	}
	if f != nil {
		return f
	}
	if collection.IsNull() || !collection.CanIterateElements() {
		return invalid(at, "a list or a map is required, but this is %s", describe(collection))
	}
	seen, secret := map[string]bool{}, c.secrets > 0
	for key, value := range collection.Elements() {
		if c.noteKept(value, at); !isMap(collection.Type()) {
			if key, f = c.read(value, at); f != nil {
				return f
			}
			if key, f = primitive(cty.String, key, at); f != nil {
				return f.withHint("for_each takes a map, or a list of strings")
			}
		}
		if seen[key.AsString()] {
			return c.redact(invalid(at, "for_each has the key %q twice", key.AsString()), "for_each has a key twice")
		}
		seen[key.AsString()] = true
		if f := c.instance(block, key, secret, c.with("each", map[string]cty.Value{"key": key, "value": value})); f != nil {
			return f
		}
	}
	return nil
}

func (c *compilation) instance(block *resourceBlock, key cty.Value, secretKey bool, in *hcl.EvalContext) *failure {
	if len(c.resources) == maxResources {
		return failed(OverLimit, block.at, "this makes more than the limit of %d resources for one host", maxResources)
	}
	attributes := make(map[string]cty.Value, len(block.arguments))
	secretPath := false
	for _, argument := range block.arguments {
		var f *failure
		before := c.secrets
		if attributes[argument.Name], f = c.need(argument.Expr, in); f != nil {
			return f
		}
		secretPath = secretPath || argument.Name == "path" && c.secrets > before
	}
	if block.kind == fileType {
		if f := c.files.add(block, attributes, secretPath || secretKey); f != nil {
			return c.redact(f, "this argument of the file is not valid")
		}
	}
	c.resources = append(c.resources, resource{block.kind, block.name, native(key), native(cty.ObjectVal(attributes))})
	return nil
}

func (c *compilation) output(block *outputBlock) *failure {
	value, f := c.need(block.value.Expr, c.roots)
	if f != nil {
		return f
	}
	if block.defaults != nil {
		value = block.defaults.Apply(value)
	}
	converted, err := convert.Convert(value, block.want)
	if err != nil {
		return c.redact(invalid(block.value.Expr.Range(), "output %q does not fit its type: %v", block.name, err), "the output does not fit its type")
	}
	c.outputs[block.name], f = c.read(converted, block.value.Expr.Range())
	return f
}
