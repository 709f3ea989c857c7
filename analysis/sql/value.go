package sql

import (
	"cmp"
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/rivet-fleet/rivet-fleet/internal/jsonout"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
)

// Value is one cell. The zero Value is NULL.
type Value struct {
	// Text has the digits of a number, and is empty for NULL.
	Text string
	kind valueKind
}

type valueKind uint8

const (
	nullValue valueKind = iota
	textValue
	numberValue
)

// IsNull reports whether the cell is NULL.
func (v Value) IsNull() bool { return v.kind == nullValue }

// AppendJSON appends null, a number or a string.
func (v Value) AppendJSON(out []byte) []byte {
	if v.kind == textValue {
		return jsonout.AppendString(out, v.Text)
	}
	return append(out, cmp.Or(v.Text, "null")...)
}

func text(s string) Value { return Value{s, textValue} }

// valueOf converts JSON as SQLite's ->> does.
func valueOf(value snapshot.Value) Value {
	switch {
	case value.IsString(), value.IsContainer():
		return text(value.Text())
	case value.IsNumber():
		return Value{value.Raw, numberValue}
	case value.Raw == "true":
		return Value{"1", numberValue}
	case value.Raw == "false":
		return Value{"0", numberValue}
	default:
		return Value{}
	}
}

func (v Value) bind(stmt *sqlite3.Stmt, parameter int) error {
	switch v.kind {
	case textValue:
		return stmt.BindText(parameter, v.Text)
	case numberValue:
		if whole, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
			return stmt.BindInt64(parameter, whole)
		}
		number, _ := strconv.ParseFloat(v.Text, 64) // One that is out of range is infinite.
		return stmt.BindFloat(parameter, number)
	default:
		return stmt.BindNull(parameter)
	}
}

func resultValue(stmt *sqlite3.Stmt, column int) Value {
	switch stmt.ColumnType(column) {
	case sqlite3.INTEGER:
		return Value{strconv.FormatInt(stmt.ColumnInt64(column), 10), numberValue}
	case sqlite3.FLOAT:
		number, format := stmt.ColumnFloat(column), byte('f')
		if size := math.Abs(number); size >= 1e21 || size > 0 && size < 1e-6 {
			format = 'e'
		}
		// JSON has no word for infinity, and SQLite spells it so.
		digits := strings.Replace(strconv.FormatFloat(number, format, -1, 64), "Inf", "9e999", 1)
		return Value{strings.TrimPrefix(digits, "+"), numberValue}
	case sqlite3.TEXT:
		return text(stmt.ColumnText(column))
	case sqlite3.BLOB:
		return text(hex.EncodeToString(stmt.ColumnRawBlob(column)))
	default:
		return Value{}
	}
}
