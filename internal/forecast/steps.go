package forecast

import "cmp"

// step is one call that apply makes: a change's delete, or its write.
type step struct {
	change   *Change
	deleting bool
	// The step may start once every milestone in needs has been reached. A milestone is reached when all the
	// steps that have it in reaches are done.
	needs, reaches []milestone
}

// milestone is a point in an apply, such as that every object of one block has been written.
type milestone struct {
	kind milestoneKind
	// of is a block, or the address of a change.
	of string
}

type milestoneKind uint8

const (
	blockWritten milestoneKind = iota
	blockDeleted
	dependentsDeleted
	changeWritten
	changeDeleted
)

// stepsOf orders changes as Terraform's graph does, and no further. A change with unknown values writes nothing.
func stepsOf(changes []Change) []*step {
	var steps []*step
	for i := range changes {
		c := &changes[i]
		if c.deletes() {
			steps = append(steps, deleteStep(c))
		}
		if c.After != nil && !c.isUnknown() {
			steps = append(steps, writeStep(c))
		}
	}
	return steps
}

func deleteStep(c *Change) *step {
	s := &step{
		change:   c,
		deleting: true,
		needs:    []milestone{{dependentsDeleted, c.Block}},
		reaches:  []milestone{{changeDeleted, c.Address}},
	}
	if c.deletesLast() {
		s.needs = append(s.needs, milestone{changeWritten, cmp.Or(c.Successor, c.Address)})
	}
	for _, block := range c.Needed {
		s.reaches = append(s.reaches, milestone{dependentsDeleted, block})
	}
	return s
}

func writeStep(c *Change) *step {
	s := &step{
		change:  c,
		needs:   []milestone{{changeWritten, c.After.Group}},
		reaches: []milestone{{blockWritten, c.Block}, {changeWritten, c.Address}},
	}
	if c.Action == Replace {
		s.needs = append(s.needs, milestone{changeDeleted, c.Address})
	}
	for _, block := range c.Needs {
		s.needs = append(s.needs, milestone{blockWritten, block})
	}
	return s
}

// deletesLast reports whether the old object is deleted only once its replacement is there.
func (c *Change) deletesLast() bool { return c.Action == CreateFirst || c.Successor != "" }

// stepsDeletingFirst is the steps of an apply in which an update waits for the deletes in the blocks that it
// depends on, or nil if none would. Terraform orders them so unless create_before_destroy has spread to those
// blocks, which a plan does not show.
func stepsDeletingFirst(changes []Change) []*step {
	steps := stepsOf(changes)
	hasDelete := map[string]bool{}
	for _, s := range steps {
		if s.deleting && !s.change.deletesLast() {
			s.reaches = append(s.reaches, milestone{blockDeleted, s.change.Block})
			hasDelete[s.change.Block] = true
		}
	}
	anyWaits := false
	for _, s := range steps {
		for _, block := range s.change.Needed {
			if s.change.Action == Update && hasDelete[block] {
				s.needs = append(s.needs, milestone{blockDeleted, block})
				anyWaits = true
			}
		}
	}
	if !anyWaits {
		return nil
	}
	return bestOrder(steps)
}
