package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

// lookUpTimeout is the longest that a shell is kept waiting for names.
const lookUpTimeout = 2 * time.Second

// plainWord is what means the same to every shell with no quoting. Nothing else
// that users have named may be offered: bash puts the common start of several
// candidates on the command line as it is, and the next Tab evaluates that line.
var plainWord = regexp.MustCompile(`^[\pL\pN_][\pL\pN\pM_.:/+-]*$`)

// candidate is an object that a shell may offer.
type candidate struct {
	name string
	// id stands in for a name that is not a plain word, if the command takes ids.
	id string
	// note is shown beside the name, and holds no user's text.
	note string
}

// offered spells a candidate for cobra, or is "" if there is no safe way to.
func (c candidate) offered() string {
	switch {
	case plainWord.MatchString(c.name):
		return cobra.CompletionWithDesc(c.name, c.note)
	case plainWord.MatchString(c.id):
		return cobra.CompletionWithDesc(c.id, printable(c.name))
	default:
		return ""
	}
}

// nameSource reads candidates from the dibs that a command line names.
type nameSource func(context.Context, *app) ([]candidate, error)

// lookUp offers each name once, unless it is among the arguments already.
func (a *app) lookUp(source nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		var offers []string
		taken := map[string]bool{}
		for _, arg := range args {
			taken[arg] = true
		}
		for _, c := range a.candidates(cmd.Context(), source) {
			offer := c.offered()
			if word, _, _ := strings.Cut(offer, "\t"); word != "" && !taken[word] && strings.HasPrefix(word, typed) {
				offers, taken[word] = append(offers, offer), true
			}
		}
		slices.Sort(offers)
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// candidates is empty if dibs fails or is slow: the command itself will say why.
func (a *app) candidates(ctx context.Context, source nameSource) []candidate {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	answer := make(chan []candidate, 1)
	// A wait for a locked file ignores the context, so the look-up has a connection of its own, and can be left behind.
	go func(own app) {
		found, err := source(ctx, &own)
		if own.connection != nil {
			_ = own.connection.Close() // nothing was written
		}
		if err != nil {
			found = nil
		}
		answer <- found
	}(*a)
	select {
	case found := <-answer:
		return found
	case <-ctx.Done():
		return nil
	}
}

func objectNames[T api.Object](describe func(T) candidate) nameSource {
	return func(ctx context.Context, a *app) ([]candidate, error) {
		dibs, err := a.connect()
		if err != nil {
			return nil, err
		}
		objects, err := client.List[T](ctx, dibs.Client, api.Query{})
		found := make([]candidate, len(objects))
		for i, object := range objects {
			found[i] = describe(object)
		}
		return found, err
	}
}

func projectName(p api.Project) candidate           { return candidate{name: p.Name} }
func typeName(t api.ResourceType) candidate         { return candidate{name: t.Name} }
func instanceName(i api.ResourceInstance) candidate { return candidate{name: i.Name} }
func tokenName(t api.Token) candidate               { return candidate{t.Name, t.ID, string(t.Role)} }

func claimNames(wanted func(claims, claim) bool) nameSource {
	return func(ctx context.Context, a *app) ([]candidate, error) {
		all, err := a.claims(ctx)
		if err != nil {
			return nil, err
		}
		live, err := all.list(ctx, api.Query{Live: true})
		// Of two with one name, commands take the user's own.
		var own, others []candidate
		for _, c := range live {
			switch {
			case !wanted(all, c):
			case all.foreign(c):
				others = append(others, candidate{c.name(), c.ID, string(c.Status) + ", of another project"})
			default:
				own = append(own, candidate{c.name(), c.ID, string(c.Status)})
			}
		}
		return append(own, others...), err
	}
}

func anyClaim(claims, claim) bool           { return true }
func unstartedClaim(_ claims, c claim) bool { return c.Status != api.Active }
func ownClaim(all claims, c claim) bool     { return !all.foreign(c) }
