package planjson

import (
	"encoding/json"
	"slices"
	"strings"
)

// Caller is who checks a plan. A claim that names no project gets that of the token with which it is applied,
// so it matters whether that token is the caller's.
type Caller struct {
	// Token is the caller's secret, if it has one.
	Token string
	// Project, unless empty, stands for the project of any other token.
	Project string
}

// providersWithOtherTokens finds the providers of some resources whose token cannot be taken to be the caller's.
// If all of them have the same token, and it comes from outside the configuration, it is taken to be.
func providersWithOtherTokens(
	doc *document, g graph, resources []*resourceChange, wanted Selection, caller Caller,
) map[string]bool {
	used := map[string]providerConfig{}
	for _, resource := range resources {
		if provider := providerOf(g, resource); provider != "" {
			used[provider] = doc.Configuration.ProviderConfig[provider]
		}
	}
	others := map[string]bool{}
	for provider, config := range used {
		token := config.Expressions["token"]
		if token == nil || doc.tokenIs(config, caller.Token) {
			continue
		}
		var sources []string
		for _, node := range resolve(config.prefix(), referencesIn(token)) {
			sources = append(sources, g.withDependencies(node)...)
		}
		// A local may hide an ephemeral token. Terraform's plan shows neither that nor which provider makes it.
		mayHideToken := slices.ContainsFunc(sources, isLocal) && len(wanted.Providers) == 0 &&
			anyTokenDiffers(doc.Configuration.ProviderConfig, config)
		others[provider] = slices.ContainsFunc(sources, g.isToken) || mayHideToken || anyTokenDiffers(used, config)
	}
	return others
}

// tokenIs reports whether a provider block's token is a constant or a root variable that has a given secret.
func (d *document) tokenIs(config providerConfig, secret string) bool {
	token := config.Expressions["token"]
	value := constantText(token)
	if references := referencesIn(token); len(references) == 1 && config.ModuleAddress == "" {
		if name, isVariable := strings.CutPrefix(references[0], "var."); isVariable {
			_ = json.Unmarshal(d.Variables[name].Value, &value) // What is not a string is no token.
		}
	}
	return secret != "" && value == secret
}

// anyTokenDiffers reports whether another block of the same provider sets its token otherwise than one does.
func anyTokenDiffers(configs map[string]providerConfig, from providerConfig) bool {
	for _, config := range configs {
		if config.FullName == from.FullName && !slices.Equal(config.Expressions["token"], from.Expressions["token"]) {
			return true
		}
	}
	return false
}

// isToken reports whether a node is a dibs_token, managed or ephemeral.
func (g graph) isToken(node string) bool {
	return strings.HasPrefix(g.blocks[node].Address, "dibs_token.") || strings.HasSuffix(node, "ephemeral.dibs_token")
}

func isLocal(node string) bool {
	steps := strings.Split(node, ".")
	return len(steps) > 1 && steps[len(steps)-2] == "local"
}
