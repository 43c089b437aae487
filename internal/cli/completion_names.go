package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

// lookUpTimeout is the longest that a shell is kept waiting for names.
const lookUpTimeout = 2 * time.Second

// plainWord matches a word that needs no quoting in any shell. No other name may be offered: bash puts
// the common start of several candidates on the command line unquoted, and the next Tab evaluates that line.
var plainWord = regexp.MustCompile(`^[\pL\pN_][\pL\pN\pM_.:/+-]*$`)

// candidate is an object that a shell may offer.
type candidate struct {
	name string
	// id is offered in place of a name that is not a plain word. It is empty if the command takes no ids.
	id string
	// note is shown beside the name, and holds no user's text.
	note string
}

// completion returns the word to offer, and its description. The word is empty if none is safe to offer.
func (c candidate) completion() (word, description string) {
	switch {
	case plainWord.MatchString(c.name):
		return c.name, c.note
	case plainWord.MatchString(c.id):
		return c.id, output.Printable(c.name)
	default:
		return "", ""
	}
}

// nameSource reads candidates from the database or server that a command line names.
type nameSource func(context.Context, *app) ([]candidate, error)

// lookUp offers each name of a source once, unless it is among the arguments already.
func (a *app) lookUp(source nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		taken := map[string]bool{}
		for _, arg := range args {
			taken[arg] = true
		}
		var offers []string
		for _, c := range a.candidates(cmd.Context(), source) {
			word, description := c.completion()
			if word == "" || taken[word] || !strings.HasPrefix(word, typed) {
				continue
			}
			taken[word] = true
			offers = append(offers, cobra.CompletionWithDesc(word, description))
		}
		slices.Sort(offers)
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// candidates returns nothing if dibs fails or is slow. The command itself will say why when it is run.
func (a *app) candidates(ctx context.Context, source nameSource) []candidate {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	// A wait for a locked SQLite file ignores the context. So the look-up runs in a goroutine
	// that can be abandoned, on a copy of the app that opens a connection of its own.
	separate := *a
	answer := make(chan []candidate, 1)
	go func() {
		found, err := source(ctx, &separate)
		if separate.connection != nil {
			_ = separate.connection.Close() // nothing was written
		}
		if err != nil {
			found = nil
		}
		answer <- found
	}()
	select {
	case found := <-answer:
		return found
	case <-ctx.Done():
		return nil
	}
}

// objectNames offers every object of one kind.
func objectNames[T api.Object](toCandidate func(T) candidate) nameSource {
	return func(ctx context.Context, a *app) ([]candidate, error) {
		dibs, err := a.connect()
		if err != nil {
			return nil, err
		}
		objects, err := client.List[T](ctx, dibs.Client, api.Query{})
		if err != nil {
			return nil, err
		}
		found := make([]candidate, len(objects))
		for i, object := range objects {
			found[i] = toCandidate(object)
		}
		return found, nil
	}
}

func projectName(p api.Project) candidate           { return candidate{name: p.Name} }
func typeName(t api.ResourceType) candidate         { return candidate{name: t.Name} }
func instanceName(i api.ResourceInstance) candidate { return candidate{name: i.Name} }
func tokenName(t api.Token) candidate               { return candidate{name: t.Name, id: t.ID, note: string(t.Role)} }

// claimNames offers the live claims that are wanted. The user's own come first, because
// of two claims with one name, the commands take the user's own.
func claimNames(wanted func(claims.Finder, claims.Claim) bool) nameSource {
	return func(ctx context.Context, a *app) ([]candidate, error) {
		finder, err := a.finder(ctx)
		if err != nil {
			return nil, err
		}
		live, err := finder.List(ctx, api.Query{Live: true})
		if err != nil {
			return nil, err
		}
		var own, others []candidate
		for _, c := range live {
			if !wanted(finder, c) {
				continue
			}
			offer := candidate{name: c.Name(), id: c.ID, note: string(c.Status)}
			if finder.IsForeign(c) {
				offer.note += ", of another project"
				others = append(others, offer)
			} else {
				own = append(own, offer)
			}
		}
		return append(own, others...), nil
	}
}

func anyClaim(claims.Finder, claims.Claim) bool           { return true }
func unstartedClaim(_ claims.Finder, c claims.Claim) bool { return c.Status != api.Active }
func ownClaim(finder claims.Finder, c claims.Claim) bool  { return !finder.IsForeign(c) }
