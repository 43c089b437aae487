package dashboard

import (
	"hash/crc32"
	"slices"
)

// style.css defines the colours as the classes c1 to c10, in two sets of five.
// The colours of the first set are the easiest to tell apart.
const (
	colourCount   = 10
	coloursPerSet = 5
)

// colour is the number of one of those classes. It is 0 for a project that holds nothing.
type colour int

// palette gives each project its colour.
type palette map[string]colour

// newPalette gives the first five projects the first set of colours, the next five the second, and so on in turn.
// Within a set, a hash of the name picks the colour, with linear probing if that colour is taken. So a project
// seldom changes colour as others come and go, and no two share a colour while another is unused.
func newPalette(projects []string) palette {
	p := palette{}
	firstOfSet := 0
	for batch := range slices.Chunk(projects, coloursPerSet) {
		var taken [coloursPerSet]bool
		for _, name := range batch {
			i := crc32.ChecksumIEEE([]byte(name)) % coloursPerSet
			for taken[i] {
				i = (i + 1) % coloursPerSet
			}
			taken[i] = true
			p[name] = colour(firstOfSet + int(i) + 1)
		}
		firstOfSet = (firstOfSet + coloursPerSet) % colourCount
	}
	return p
}

// project is a project's name in its colour. It links to the instances that the project holds.
type project struct {
	link
	Colour colour
}

func (v *visit) project(name string) project {
	instances := v.address.withOnly(homePage, projectKey, name)
	return project{link: link{Text: name, To: instances.String()}, Colour: v.palette[name]}
}
