package compile

import (
	"math/big"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// maxResources limits count, and the resources of one host together.
const maxResources = 10_000

const (
	maxSourceBytes = 1 << 20
	maxNesting     = 1000
	// maxExponent keeps numbers to about a thousand digits either side of the point.
	maxExponent = 3322
)

// checkNesting refuses what would overflow the stack of HCL's parser, which goes deeper with each bracket and operator.
func checkNesting(source []byte, name string) *failure {
	tokens, _ := hclsyntax.LexConfig(source, name, hcl.InitialPos) // The parser reports these.
	// outer holds the depth at which each open bracket's items start.
	depth, outer := 0, []int{0}
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
			outer = append(outer, depth)
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			if last := len(outer) - 1; last > 0 {
				depth, outer = outer[last], outer[:last]
			}
			// What follows an index or a call nests it; the next block or part of a template does not.
			if token.Type == hclsyntax.TokenCBrace || token.Type == hclsyntax.TokenTemplateSeqEnd {
				depth--
			}
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			depth = outer[len(outer)-1]
		case hclsyntax.TokenPlus, hclsyntax.TokenMinus, hclsyntax.TokenStar, hclsyntax.TokenSlash, hclsyntax.TokenPercent,
			hclsyntax.TokenBang, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual,
			hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq, hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq:
			depth++
		}
		if depth > maxNesting {
			return failed(OverLimit, token.Range, "this expression nests more than %d brackets and operators", maxNesting)
		}
	}
	return nil
}

// checkNumber refuses a number that is infinite, or would take all memory to print.
func checkNumber(value cty.Value, at hcl.Range) *failure {
	if value.Type() != cty.Number || value.IsNull() || !value.IsKnown() {
		return nil
	}
	number := value.AsBigFloat()
	if number.IsInf() {
		return invalid(at, "this number is infinite, as after a division by zero")
	}
	if exponent := number.MantExp(nil); max(exponent, -exponent) > maxExponent {
		return outOfRange(at)
	}
	return nil
}

func spellsHugeNumber(value cty.Value) bool {
	number, err := convert.Convert(value, cty.Number)
	return err == nil && checkNumber(number, hcl.Range{}) != nil
}

func outOfRange(at hcl.Range) *failure {
	return invalid(at, "this number is out of range: it would have more than 1000 digits")
}

// numberText writes a number as cty does, much faster for the integers that most facts are.
func numberText(value cty.Value) string {
	number := value.AsBigFloat()
	if !number.IsInt() || number.MantExp(nil) > int(number.Prec()) || number.Sign() == 0 && number.Signbit() {
		return number.Text('f', -1)
	}
	if whole, accuracy := number.Int64(); accuracy == big.Exact {
		return strconv.FormatInt(whole, 10)
	}
	return number.Text('f', 0)
}
