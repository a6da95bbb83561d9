// Go: fill a template with Go source, then parse, type-check, format and search it.
package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"hash/fnv"
	"regexp"
	"text/template"
)

const source = `package sample
{{range $i, $n := .}}
type node{{$i}} struct { next *node{{$i}}; names map[string][]int; weight float64 }
func (n *node{{$i}}) walk(key string, limit int) (total float64) {
  for at := n; at != nil; at = at.next {
    for index, value := range at.names[key+"{{printf "%x" $n}}"] {
      switch { case value > limit*{{$n}}: return total
      case index%{{len (print $n)}} == 0: total += at.weight*float64(value)
      default: total -= {{$n}}.5 } } }
  return total/float64(len(key)+1) }
{{end}}`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	numbers := make([]int, 750)
	for i, x := 0, 1; i < len(numbers); i++ {
		x = x * 48271 % 2147483647
		numbers[i] = x % 100000
	}
	var text bytes.Buffer
	must(0, must(template.New("source").Parse(source)).Execute(&text, numbers))

	files := token.NewFileSet()
	file := must(parser.ParseFile(files, "sample.go", text.Bytes(), 0))
	info := types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	checked := must(new(types.Config).Check("sample", files, []*ast.File{file}, &info))
	tidy := must(format.Source(text.Bytes()))
	matches := regexp.MustCompile(`(\w+)\.(\w+)\[|\b\d+\.5\b`).FindAllSubmatchIndex(tidy, -1)

	hash := fnv.New64a()
	hash.Write(tidy)
	fmt.Printf("%d %d %d %x\n", checked.Scope().Len(), len(info.Types), len(matches), hash.Sum64())
}
