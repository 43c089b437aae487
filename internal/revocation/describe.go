package revocation

import (
	"fmt"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxListed is how many claims, and how many tokens, a description lists before it counts the rest.
const maxListed = 20

// Describe lists what remains, with the commands that release it, hand it over or revoke it.
// Its lists and commands are indented, which keeps Terraform from wrapping them.
func (r Remainder) Describe() string {
	owner := spell.Quote(r.Owner)
	switch {
	case r.Unread != nil:
		return fmt.Sprintf("What its owner %s still has could not be read: %s\nTo see the claims:\n  dibs list %s",
			owner, api.ErrorOf(r.Unread).Detail, r.ownerFlag())
	case r.IsEmpty():
		return fmt.Sprintf("Its owner %s has no live claim and no other token.", owner)
	}
	var lines []string
	if len(r.Claims) > 0 {
		lines = r.describeClaims()
	} else {
		lines = []string{fmt.Sprintf("Its owner %s has no live claim.", owner)}
	}
	if len(r.Tokens) > 0 {
		lines = append(lines, r.describeTokens()...)
	}
	return strings.Join(lines, "\n")
}

func (r Remainder) describeClaims() []string {
	count := spell.Count(len(r.Claims), "claim")
	lines := []string{fmt.Sprintf("Its owner %s still has %s:", spell.Quote(r.Owner), count)}
	for _, claim := range r.Claims[:min(len(r.Claims), maxListed)] {
		lines = append(lines, fmt.Sprintf("  %s %s of project %s, %s",
			claim.Kind.Noun(), spell.Quote(claim.Name), spell.Quote(claim.Project), claim.times()))
	}
	if more := len(r.Claims) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %s more: dibs list %s", spell.Int(more), r.ownerFlag()))
	}
	return append(lines,
		"To hand over or release all that this owner has:",
		"  dibs hand-over "+r.ownerFlag()+" --to NEW_OWNER",
		"  dibs release "+r.ownerFlag()+" --all-projects --force --reason 'Its token was revoked'")
}

func (c Claim) times() string {
	switch {
	case c.Status == api.Pending:
		return "waiting in the queue"
	case c.Status == api.Scheduled:
		return "booked from " + spell.Time(c.StartsAt)
	case c.ExpiresAt.IsZero():
		return "held until released"
	default:
		return "held until " + spell.Time(c.ExpiresAt)
	}
}

func (r Remainder) describeTokens() []string {
	lines := []string{fmt.Sprintf("The owner also has %s. To revoke:", spell.Count(len(r.Tokens), "other token"))}
	for _, token := range r.Tokens[:min(len(r.Tokens), maxListed)] {
		command := []string{"dibs", "token", "revoke"}
		if strings.HasPrefix(token.Name, "-") {
			command = append(command, "--")
		}
		lines = append(lines, "  "+launch.ShellQuote(append(command, token.Name)))
	}
	if more := len(r.Tokens) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %s more: dibs token list", spell.Int(more)))
	}
	return lines
}

// ownerFlag names the owner to a command, quoted for a POSIX shell.
func (r Remainder) ownerFlag() string { return launch.ShellQuote([]string{"--owner", r.Owner}) }
