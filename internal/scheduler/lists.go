package scheduler

import (
	"iter"
	"maps"
	"slices"
)

// lists maps keys to sorted sets of names.
type lists[K comparable] map[K][]string

func (l lists[K]) add(key K, name string) {
	if i, found := slices.BinarySearch(l[key], name); !found {
		l[key] = slices.Insert(l[key], i, name)
	}
}

func (l lists[K]) remove(key K, name string) {
	if i, found := slices.BinarySearch(l[key], name); found && len(l[key]) == 1 {
		delete(l, key)
	} else if found {
		l[key] = slices.Delete(l[key], i, i+1)
	}
}

// clone shares the lists that have space for one name alone, as most do, since
// neither add nor remove writes to those.
func (l lists[K]) clone() lists[K] {
	copied := maps.Clone(l)
	for key, names := range l {
		if cap(names) > 1 {
			copied[key] = slices.Clone(names)
		}
	}
	return copied
}

// runs yields the longest stretches of items that are alike.
func runs[T any](items []T, alike func(a, b T) bool) iter.Seq[[]T] {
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
