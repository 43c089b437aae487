package service

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// sessionLength is the longest that a browser stays signed in.
const sessionLength = 7 * 24 * time.Hour

// session is what a browser keeps in place of a token.
//
// Browsers send a cookie to every port of a host, so it must not be the token. It
// is the token's name and this, sealed with a key made from the token's id, which only
// admins and the database know. So any server on the database can open it, with
// nothing stored; making one takes the secret; and it ends when the token does.
type session struct {
	Secret string    `json:"secret"`
	EndsAt time.Time `json:"ends_at"`
}

// OpenSession gives the holder of a secret a text that [Gate.AdmitSession] takes for it, and says who that is.
func (g *Gate) OpenSession(ctx context.Context, secret string) (string, Call, error) {
	call, err := g.Admit(ctx, secret)
	if err != nil {
		return "", call, err
	}
	now, err := g.service.store.Now(ctx)
	if err != nil {
		return "", call, err
	}
	name, known := "", g.admin
	if call.token != nil {
		name, known = call.token.name, []byte(call.token.id)
	}
	seal, err := sealOf(known)
	if err != nil {
		return "", call, err
	}
	plain, err := json.Marshal(session{secret, now.Add(sessionLength)})
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(name)) + "." + encode(seal.Seal(nil, nil, plain, nil)), call, err
}

// AdmitSession is the call of whoever opened a session, as the database has it now.
func (g *Gate) AdmitSession(ctx context.Context, text string) (Call, error) {
	ended := api.Errorf(api.Unauthenticated, "Signed out", "The session has ended, or its token was revoked. Sign in again.")
	first, second, _ := strings.Cut(text, ".")
	name, nameErr := base64.RawURLEncoding.DecodeString(first)
	sealed, sealedErr := base64.RawURLEncoding.DecodeString(second)
	if nameErr != nil || sealedErr != nil {
		return Call{}, ended
	}
	known, err := g.knownOf(ctx, string(name))
	if err != nil || known == nil {
		return Call{}, cmp.Or[error](err, ended)
	}
	s, opened := unseal(known, sealed)
	now, err := g.service.store.Now(ctx)
	if err != nil || !opened || admit.Reached(s.EndsAt, now) {
		return Call{}, cmp.Or[error](err, ended)
	}
	return g.Admit(ctx, s.Secret)
}

// knownOf is what seals the sessions of the token with a name, or nil. The administrator's has no name.
func (g *Gate) knownOf(ctx context.Context, name string) ([]byte, error) {
	if name == "" {
		return g.admin, nil
	}
	records, err := g.service.store.List(ctx, store.Listing{Kind: api.KindToken, Name: name, Limit: 1})
	if len(records) == 0 {
		return nil, err
	}
	return []byte(records[0].ID), nil
}

func unseal(known, sealed []byte) (s session, opened bool) {
	seal, err := sealOf(known)
	if err != nil {
		return s, false
	}
	plain, err := seal.Open(nil, nil, sealed, nil)
	opened = err == nil && json.Unmarshal(plain, &s) == nil
	return s, opened
}

func sealOf(known []byte) (cipher.AEAD, error) {
	key := sha256.Sum256(append([]byte("dibs session\n"), known...))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
