package complete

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
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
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

// Origin says where to look names up.
type Origin struct {
	Settings connect.Settings
	Hooks    connect.Hooks
	// OnlyProject, if set, is the one project whose claims are offered.
	OnlyProject string
}

// Source reads the candidates for one argument or flag.
type Source func(ctx context.Context, dibs *connect.Connection, onlyProject string) ([]candidate, error)

// Names offers each name of a source that starts with what is typed, unless it is among the arguments already.
func Names(ctx context.Context, from Origin, source Source, args []string, typed string) []string {
	taken := map[string]bool{}
	for _, arg := range args {
		taken[arg] = true
	}
	var offers []string
	for _, c := range candidatesInTime(ctx, from, source) {
		word, description := c.completion()
		if word == "" || taken[word] || !strings.HasPrefix(word, typed) {
			continue
		}
		taken[word] = true
		offers = append(offers, cobra.CompletionWithDesc(word, description))
	}
	slices.Sort(offers)
	return offers
}

// candidatesInTime returns nothing if dibs is slow.
func candidatesInTime(ctx context.Context, from Origin, source Source) []candidate {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	// A wait for a locked SQLite file ignores the context, so the look-up runs in a goroutine that can be abandoned.
	answer := make(chan []candidate, 1)
	go func() { answer <- candidates(ctx, from, source) }()
	select {
	case found := <-answer:
		return found
	case <-ctx.Done():
		return nil
	}
}

// candidates returns nothing if dibs fails. The command itself will say why when it is run.
func candidates(ctx context.Context, from Origin, source Source) []candidate {
	dibs, err := connect.OpenExisting(from.Settings, from.Hooks)
	if err != nil {
		return nil
	}
	defer dibs.Close()
	found, err := source(ctx, dibs, from.OnlyProject)
	if err != nil {
		return nil
	}
	return found
}

// ObjectNames offers every object of one kind.
func ObjectNames[T api.Object](toCandidate func(T) candidate) Source {
	return func(ctx context.Context, dibs *connect.Connection, _ string) ([]candidate, error) {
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

// ProjectName offers a project by its name.
func ProjectName(p api.Project) candidate { return candidate{name: p.Name} }

// TypeName offers a resource type by its name.
func TypeName(t api.ResourceType) candidate { return candidate{name: t.Name} }

// AttributeNames offers the attributes that any type declares.
func AttributeNames(ctx context.Context, dibs *connect.Connection, _ string) ([]candidate, error) {
	types, err := client.List[api.ResourceType](ctx, dibs.Client, api.Query{})
	if err != nil {
		return nil, err
	}
	var found []candidate
	for _, resourceType := range types {
		for _, attribute := range resourceType.Attributes {
			found = append(found, candidate{name: attribute.Name})
		}
	}
	return found, nil
}

// InstanceNames offers the instances that are wanted.
func InstanceNames(wanted func(api.ResourceInstance) bool) Source {
	return ObjectNames(func(i api.ResourceInstance) candidate {
		if !wanted(i) {
			return candidate{} // it has no word to offer
		}
		return candidate{name: i.Name}
	})
}

// AnyInstance wants every instance.
func AnyInstance(api.ResourceInstance) bool { return true }

// HasFault wants the instances that are down, or have a card that is.
func HasFault(i api.ResourceInstance) bool { return i.Down != nil || len(i.DownCards) > 0 }

// AwaitsCleaning wants the instances that have not been cleaned since their last holder.
func AwaitsCleaning(i api.ResourceInstance) bool { return i.Cleaning != nil }

// TokenName offers a token by its name or id.
func TokenName(t api.Token) candidate { return candidate{name: t.Name, id: t.ID, note: string(t.Role)} }

// WebhookName offers a webhook by its name or id.
func WebhookName(w api.Webhook) candidate { return candidate{name: w.Name, id: w.ID, note: w.Receiver} }

// ClaimNames offers the live claims that are wanted. The user's own come first, because
// of two claims with one name, the commands take the user's own.
func ClaimNames(wanted func(claims.Finder, claims.Claim) bool) Source {
	return func(ctx context.Context, dibs *connect.Connection, onlyProject string) ([]candidate, error) {
		finder, err := claims.NewFinder(ctx, dibs, onlyProject)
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

// AnyClaim wants every claim.
func AnyClaim(claims.Finder, claims.Claim) bool { return true }

// UnstartedClaim wants the claims that are waiting or booked.
func UnstartedClaim(_ claims.Finder, c claims.Claim) bool { return c.Status != api.Active }

// OwnClaim wants the claims of the user's own project.
func OwnClaim(finder claims.Finder, c claims.Claim) bool { return !finder.IsForeign(c) }

// OwnDegradedClaim wants the degraded claims of the user's own project.
func OwnDegradedClaim(finder claims.Finder, c claims.Claim) bool {
	return OwnClaim(finder, c) && c.IsDegraded()
}
