// Go: big integers, a JPEG round trip, a garbage-collected tree and a pipeline of goroutines.
package main

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"math/big"
)

func digits() uint32 {
	factorial := new(big.Int).MulRange(1, 25000)
	return crc32.ChecksumIEEE([]byte(factorial.Sqrt(factorial).String()))
}

func picture() uint32 {
	original := image.NewRGBA(image.Rect(0, 0, 1024, 768))
	for y := range 768 {
		for x := range 1024 {
			wave := 127 + 120*math.Sin(math.Hypot(float64(x-400), float64(y-300))/9)
			original.SetRGBA(x, y, color.RGBA{uint8(wave), uint8(x ^ y), uint8(y / 3), 255})
		}
	}
	var file bytes.Buffer
	if err := jpeg.Encode(&file, original, nil); err != nil {
		panic(err)
	}
	back, err := jpeg.Decode(&file)
	if err != nil {
		panic(err)
	}
	return crc32.ChecksumIEEE(back.(*image.YCbCr).Y)
}

type tree struct {
	left, right *tree
	key         int
}

// Copies the path to the new key, so that most nodes become garbage.
func (t *tree) with(key int) *tree {
	switch {
	case t == nil:
		return &tree{key: key}
	case key < t.key:
		return &tree{t.left.with(key), t.right, t.key}
	default:
		return &tree{t.left, t.right.with(key), t.key}
	}
}

func (t *tree) depth() int {
	if t == nil {
		return 0
	}
	return 1 + max(t.left.depth(), t.right.depth())
}

func garbage() int {
	var root *tree
	for i, x := 0, 1; i < 60000; i++ {
		x = x * 48271 % 2147483647
		root = root.with(x)
	}
	return root.depth()
}

func sieve() (prime int) {
	numbers := make(chan int, 16)
	go func(out chan<- int) {
		for n := 2; ; n++ {
			out <- n
		}
	}(numbers)
	for range 700 {
		prime = <-numbers
		rest := make(chan int, 16)
		go func(in <-chan int, out chan<- int, divisor int) {
			for n := range in {
				if n%divisor != 0 {
					out <- n
				}
			}
		}(numbers, rest, prime)
		numbers = rest
	}
	return prime
}

func main() {
	fmt.Println(digits(), picture(), garbage(), sieve())
}
