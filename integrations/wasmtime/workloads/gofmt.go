// Formats made-up Go source with the standard library, and stores the result as compressed JSON.
package main

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"go/format"
	"hash/crc32"
	"strings"
)

const files, functionsPerFile = 4, 30

var seed uint32 = 1

func below(bound uint32) uint32 {
	seed = seed*1664525 + 1013904223
	return seed >> 8 % bound
}

func expression(depth int) string {
	switch {
	case depth == 0:
		return fmt.Sprintf("v%d", below(40))
	case below(4) == 0:
		return fmt.Sprintf("f%d(%s,%d)", below(functionsPerFile), expression(depth-1), below(1000))
	default:
		return fmt.Sprintf("(%s%c%s)", expression(depth-1), "+*|%"[below(4)], expression(depth-1))
	}
}

func statement(depth int) string {
	switch kind := below(4); {
	case depth == 0 || kind == 0:
		return fmt.Sprintf("%s=%s // step %d\n", expression(0), expression(2), below(100))
	case kind == 1:
		return fmt.Sprintf("for i:=range %s{\n%s}\n", expression(1), statement(depth-1))
	default:
		return fmt.Sprintf("if %s>0{\n%s}else{\n%s}\n", expression(1), statement(depth-1), statement(depth-1))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	formatted := map[string][]string{}
	for file := 0; file < files; file++ {
		source := bytes.NewBufferString("package made\n")
		for function := 0; function < functionsPerFile; function++ {
			fmt.Fprintf(source, "func f%d(v0,v1 int)int{\n%sreturn %s}\n", function, statement(3), expression(2))
		}
		formatted[fmt.Sprint(file, ".go")] = strings.Split(string(must(format.Source(source.Bytes()))), "\n")
	}
	var packed bytes.Buffer
	writer := must(flate.NewWriter(&packed, flate.DefaultCompression))
	size := must(writer.Write(must(json.Marshal(formatted))))
	if err := writer.Close(); err != nil {
		panic(err)
	}
	fmt.Printf("%d bytes pack into %d, checksum %08x\n", size, packed.Len(), crc32.ChecksumIEEE(packed.Bytes()))
}
