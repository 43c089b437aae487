package dashboard

import (
	"hash/crc32"
	"slices"
)

// The style has its colours as the classes c1 and up, in sets. The first set is the easiest to tell apart.
const colours, coloursInASet = 10, 5

// colour is one of those or, for a project that has nothing, 0.
type colour int

// palette gives each project a colour that follows from its name, so that it seldom
// changes as others come and go. No two share one while another is unused.
type palette map[string]colour

func newPalette(projects []string) palette {
	p, first := palette{}, 0
	for some := range slices.Chunk(projects, coloursInASet) {
		var used [coloursInASet]bool
		for _, name := range some {
			i := crc32.ChecksumIEEE([]byte(name)) % coloursInASet
			for used[i] {
				i = (i + 1) % coloursInASet
			}
			p[name], used[i] = colour(first+int(i)+1), true
		}
		first = (first + coloursInASet) % colours
	}
	return p
}

// project is a project's name in its colour, which leads to what it has.
type project struct {
	link
	Colour colour
}

func (v *visit) project(name string) project {
	return project{link{Text: name, To: v.at.only(home, projectKey, name).String()}, v.palette[name]}
}
