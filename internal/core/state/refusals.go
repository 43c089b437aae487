package state

import (
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// invalid refuses one field of an object.
func invalid(field, summary, detail string, hints ...api.Hint) error {
	return api.Problems{{Field: api.Root.Field(field), Summary: summary, Detail: detail, Hints: hints}}.Err()
}

// checkUnchanged refuses an update to a field that only a new object can have otherwise.
func checkUnchanged(field, before, after string) error {
	if before == after {
		return nil
	}
	detail := fmt.Sprintf("%s is %s, and an update cannot make it %s. Create a new object instead.",
		field, spell.Quote(before), spell.Quote(after))
	return invalid(field, "Field cannot change", detail)
}

// checkGranted refuses to change, or to carve from, a claim that holds nothing.
func checkGranted(claim Object) error {
	switch claim.Claim.State {
	case api.StateExpired:
		ended := "expired"
		if !claim.Claim.PreemptedAt.IsZero() {
			ended = "was pre-empted and expired"
		}
		err := api.Errorf(api.Conflict, "Claim has expired",
			"The %s %s at %s, and its hardware may be someone else's by now.",
			claim, ended, spell.Time(claim.Claim.Window.End))
		return err.WithHints(api.Hint{ID: api.HintReplaceExpired})
	case api.StatePending:
		return api.Errorf(api.Conflict, "Claim is waiting",
			"The %s is still in the queue. Wait for it, or release it and ask again.", claim)
	default:
		return nil
	}
}

// changedSinceRead refuses a command that rests on a claim which is no longer as its caller has it.
func changedSinceRead(claim Object) error {
	err := api.Errorf(api.Conflict, "Changed since the plan",
		"The %s has expired, or been released or edited, since it was read.", claim)
	return err.WithHints(api.Hint{ID: api.HintReadAgain})
}

// wasPreempted refuses to let a claim that has been given notice stay any longer.
func wasPreempted(claim Object) error {
	err := api.Errorf(api.Conflict, "Claim was pre-empted",
		"The %s was pre-empted at %s, and ends at %s. "+
			"It cannot be extended or moved, and it stays pre-emptible.",
		claim, spell.Time(claim.Claim.PreemptedAt), spell.Time(claim.Claim.Window.End))
	return err.WithHints(api.Hint{ID: api.HintReplacePreempted})
}

// unreadable refuses a change that would rest on a stored object that this version of dibs cannot accept.
func unreadable(object Object) error {
	remedy := "update it with valid values"
	if object.Kind.IsClaim() {
		remedy = "release it and ask again"
	}
	return api.Errorf(api.Internal, "Unreadable object",
		"This version of dibs cannot read the stored %s: %s\nWhat is held stays held. If a newer version wrote it, "+
			"upgrade; otherwise %s.", object, object.Problem, remedy)
}

// Forbidden refuses what a token's role does not allow. Only a member has a project.
func Forbidden(role api.Role, project, what, remedy string) error {
	has := "the role " + string(role)
	if role == api.Member {
		has += " in the project " + spell.Quote(project)
	}
	return api.Errorf(api.Forbidden, "Not allowed", "This token has %s, and cannot %s. Use %s.", has, what, remedy)
}
