package cli

import (
	"context"
	"regexp"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

func (a *app) tokenCommand() *cobra.Command {
	return group("token", "Create, list and revoke the tokens that a server accepts", a.tokenCreateCommand(),
		&cobra.Command{
			Use: "list", Short: "List tokens, without their secrets", Args: noArguments,
			RunE: func(cmd *cobra.Command, _ []string) error { return a.listTokens(cmd.Context()) },
		},
		&cobra.Command{
			Use: "revoke NAME_OR_ID_OR_SECRET", Short: "Revoke a token, at once and on every server", Args: oneArgument("the token's name, id or secret"),
			RunE: func(cmd *cobra.Command, args []string) error { return a.revokeToken(cmd.Context(), args[0]) },
		})
}

func (a *app) tokenCreateCommand() *cobra.Command {
	var role, ttl string
	cmd := &cobra.Command{
		Use: "create NAME", Short: "Create a token, and print its secret once", Args: oneArgument("a name for the token"),
		Example: "  dibs token create ml-ci --project ml --ttl 90d\n  dibs token create prometheus --role viewer",
		RunE: func(cmd *cobra.Command, args []string) error {
			token := api.Token{Name: args[0], Role: api.Role(role)}
			if cmd.Flags().Changed("ttl") {
				token.TTL = &ttl
			}
			return a.createToken(cmd.Context(), token)
		},
	}
	cmd.Flags().StringVar(&role, "role", string(api.Member), "admin, viewer, or member of the project that --project names")
	cmd.Flags().StringVar(&ttl, "ttl", "", "how long the token lasts, such as 90d (default until revoked)")
	return cmd
}

func (a *app) createToken(ctx context.Context, token api.Token) error {
	dibs, err := a.connect()
	if err != nil {
		return err
	}
	// The environment's project is a default, which is no reason to refuse a role that takes none.
	if dibs.Project != "" && (token.Role == api.Member || a.flags.Project != "") {
		token.Project = &dibs.Project
	}
	if token, err = dibs.Client.CreateToken(ctx, token); err != nil {
		return err
	}
	if !a.json {
		end := "never expires"
		if !token.ExpiresAt.IsZero() {
			end = "expires at " + timeCell(token.ExpiresAt)
		}
		a.notef("Created the %s token %q, which %s. Its secret is shown only once:", token.Role, token.Name, end)
	}
	secret := newTable()
	secret.add(token.Secret)
	return a.print(token, secret)
}

func (a *app) listTokens(ctx context.Context) error {
	dibs, err := a.connect()
	if err != nil {
		return err
	}
	tokens, err := client.List[api.Token](ctx, dibs.Client, api.Query{Project: a.flags.Project})
	if err != nil {
		return err
	}
	t := newTable("NAME", "ROLE", "PROJECT", "CREATED", "EXPIRES", "ID")
	for _, token := range tokens {
		t.add(token.Name, string(token.Role), ptr.Deref(token.Project, ""), timeCell(token.CreatedAt), timeCell(token.ExpiresAt), token.ID)
	}
	return a.print(tokens, t)
}

var secretShape = regexp.MustCompile("^" + api.SecretPrefix + "[A-Z2-7]{26,}$")

func (a *app) revokeToken(ctx context.Context, nameOrID string) error {
	if secretShape.MatchString(nameOrID) { // whoever finds a leaked token has nothing else
		nameOrID = api.TokenID(nameOrID)
	}
	dibs, err := a.connect()
	if err != nil {
		return err
	}
	token, err := client.Find[api.Token](ctx, dibs.Client, nameOrID, "")
	if err != nil {
		return err
	}
	if err := client.Delete[api.Token](ctx, dibs.Client, token.ID); err != nil {
		return err
	}
	if !a.json {
		a.notef("Revoked the token %q. Claims made with it are still held.", token.Name)
	}
	return a.print(token, newTable())
}
