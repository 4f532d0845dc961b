package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"math"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const messageLimit = 32 << 20

// readLine returns the next line, and an error if it was the last. Of a line
// over the limit it returns only the outline.
func readLine(in *bufio.Reader) (line []byte, oversize bool, err error) {
	var pieces [][]byte
	var rest outline
	for size := 0; ; {
		var piece []byte
		piece, err = in.ReadSlice('\n')
		if size += len(bytes.TrimSuffix(bytes.TrimSuffix(piece, []byte("\r\n")), []byte("\n"))); size <= messageLimit {
			pieces = append(pieces, bytes.Clone(piece))
		} else {
			for _, held := range append(pieces, piece) {
				rest.add(held)
			}
			pieces, oversize = nil, true
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case oversize:
			return rest.text, true, err
		default:
			return bytes.Join(pieces, nil), false, err
		}
	}
}

// An outline is a JSON object with its nested values emptied, which leaves the
// id wherever it stands: some clients write it first, and some last.
type outline struct {
	text              []byte
	depth             int
	inString, escaped bool
}

func (o *outline) add(data []byte) {
	const limit = 4 << 10
	for _, c := range data {
		depth := o.depth
		switch {
		case o.escaped:
			o.escaped = false
		case o.inString:
			o.escaped, o.inString = c == '\\', c != '"'
		case c == '"':
			o.inString = true
		case c == '{' || c == '[':
			o.depth++
		case c == '}' || c == ']':
			o.depth--
		}
		if min(depth, o.depth) <= 1 && len(o.text) < limit {
			o.text = append(o.text, c)
		}
	}
}

// parseMessage gives the id of a request, where it can be had, even with an
// error. An error reply that has no id gives no message, and must get no answer.
func parseMessage(text []byte) (jsonrpc.Message, jsonrpc.ID, error) {
	var wire struct {
		Version string          `json:"jsonrpc"`
		ID      any             `json:"id"`
		Method  string          `json:"method"`
		Params  json.RawMessage `json:"params"`
		Result  json.RawMessage `json:"result"`
		Error   *jsonrpc.Error  `json:"error"`
	}
	err := json.Unmarshal(text, &wire)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = errors.New("unexpected " + mistyped.Value + when(mistyped.Field != "", " as "+mistyped.Field))
	}
	id, idErr := jsonrpc.MakeID(wire.ID)
	// The SDK would round such a number, and answer another request.
	if number, ok := wire.ID.(float64); idErr != nil || ok && (number != math.Trunc(number) || math.Abs(number) >= 1<<53) {
		return nil, jsonrpc.ID{}, errors.New("id must be a string, or an integer below 2^53")
	}
	isResponse := wire.Method == "" && (wire.Result != nil || wire.Error != nil)
	switch {
	case err != nil:
		return nil, id, err
	case isResponse && !id.IsValid():
		return nil, id, nil
	case isResponse && wire.Error != nil:
		return &jsonrpc.Response{ID: id, Error: wire.Error}, jsonrpc.ID{}, nil
	case isResponse:
		return &jsonrpc.Response{ID: id, Result: wire.Result}, jsonrpc.ID{}, nil
	case wire.Version != "2.0":
		return nil, id, errors.New(`jsonrpc must be "2.0"`)
	case wire.Method == "":
		return nil, id, errors.New("method is missing")
	}
	return &jsonrpc.Request{ID: id, Method: wire.Method, Params: wire.Params}, id, nil
}
