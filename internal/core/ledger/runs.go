package ledger

import "iter"

// Runs splits a list into its longest runs of consecutive items that are alike.
func Runs[T any](items []T, alike func(a, b T) bool) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for rest := items; len(rest) > 0; {
			end := 1
			for end < len(rest) && alike(rest[0], rest[end]) {
				end++
			}
			if !yield(rest[:end:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}
