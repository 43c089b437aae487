package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Code says why a request failed. Programs branch on it, never on text.
type Code string

// The error codes. Their comments are their meanings in the manual's table of errors.
const (
	Invalid         Code = "invalid"         // A value is malformed. The error names each field at fault.
	Infeasible      Code = "infeasible"      // The claim would not fit even if nothing were held.
	Busy            Code = "busy"            // The claim would fit, but for what is held, booked or waited for.
	SearchLimit     Code = "search_limit"    // The search ran out of steps before it could decide.
	OverQuota       Code = "over_quota"      // The claim would exceed its project's quota or limits on time.
	Conflict        Code = "conflict"        // The name or idempotency key is taken, or the object has changed.
	InUse           Code = "in_use"          // Something else depends on the object.
	WrongDatabase   Code = "wrong_database"  // The database is missing, or is not the expected one.
	NotFound        Code = "not_found"       // This database has no such object.
	NoRoute         Code = "no_route"        // The method and path are not part of the API.
	Unauthenticated Code = "unauthenticated" // The token is missing, unknown, revoked or expired.
	Forbidden       Code = "forbidden"       // The token's role or project does not allow the request.
	TooLarge        Code = "too_large"       // The request's body is past its limit.
	Unavailable     Code = "unavailable"     // dibs cannot answer now, but may if asked again.
	StorageFull     Code = "storage_full"    // The database's disk is full.
	Internal        Code = "internal"        // There is a fault in dibs or its database.
)

// Status is the HTTP status that goes with the code.
func (c Code) Status() int {
	switch c {
	case Invalid:
		return http.StatusUnprocessableEntity
	case Infeasible, Busy, SearchLimit, OverQuota, Conflict, InUse, WrongDatabase:
		return http.StatusConflict
	case NotFound, NoRoute:
		return http.StatusNotFound
	case Unauthenticated:
		return http.StatusUnauthorized
	case Forbidden:
		return http.StatusForbidden
	case TooLarge:
		return http.StatusRequestEntityTooLarge
	case Unavailable:
		return http.StatusServiceUnavailable
	case StorageFull:
		return http.StatusInsufficientStorage
	default:
		return http.StatusInternalServerError
	}
}

// Error is a failure that dibs itself reports, sent as application/problem+json
// (RFC 9457). Its Detail has the facts, and advice that suits every audience.
// Package hint words its Hints, which the Error method leaves out.
type Error struct {
	Code     Code     `json:"code"`
	Status   int      `json:"status"`
	Title    string   `json:"title" doc:"A short summary."`
	Detail   string   `json:"detail" doc:"What happened, in sentences. The hints may add next steps."`
	Facts    Facts    `json:"facts,omitzero" doc:"What a refusal found, for programs."`
	Hints    []Hint   `json:"hints,omitempty" doc:"Next steps, the likeliest first."`
	Problems Problems `json:"errors,omitempty" doc:"With invalid: each field at fault."`
	// ExistingID is the object that already has the name, in a [Conflict] over one.
	ExistingID string `json:"existing_id,omitempty" doc:"With a conflict over a name: the id of the object that has it."`
	// NoDatabase says, with [WrongDatabase], that none has been created yet at the place given.
	NoDatabase bool `json:"-"`
}

// Errorf makes an [Error] whose detail is formatted.
func Errorf(code Code, title, format string, args ...any) *Error {
	return &Error{Code: code, Status: code.Status(), Title: title, Detail: fmt.Sprintf(format, args...)}
}

// WithHints adds next steps to the error, and returns it.
func (e *Error) WithHints(hints ...Hint) *Error {
	e.Hints = append(e.Hints, hints...)
	return e
}

func (e *Error) Error() string { return e.Title + ": " + e.Detail }

// HasCode reports whether err is an [Error] with one of the codes. A failure of
// anything between the caller and dibs, such as a proxy's 404, has none.
func HasCode(err error, codes ...Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(codes, e.Code)
}

// WaitingCanHelp reports whether a refusal may pass by itself, as hardware is released or added.
func WaitingCanHelp(refusal error) bool { return HasCode(refusal, Busy, Infeasible, OverQuota) }

// ErrorOf converts any error to the [Error] that a caller receives. An unexpected error becomes [Internal].
func ErrorOf(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Errorf(Unavailable, "Request not finished", "The request ended before its turn came. Try again.")
	}
	return Errorf(Internal, "Fault in dibs", "Please report this: %v", err)
}

// DatabaseWithheld replaces a failure of the database for a caller without a token.
// The text of the failure itself would reveal where the database is.
func DatabaseWithheld() *Error {
	return Errorf(Unavailable, "Database unavailable",
		"The server cannot read its database, and its log says why. Try again.")
}

// Problem is one thing wrong with one field.
type Problem struct {
	Field   Path   `json:"pointer" doc:"A JSON Pointer into the request body."`
	Summary string `json:"summary"`
	Detail  string `json:"detail"`
	Hints   []Hint `json:"hints,omitempty" doc:"Next steps, the likeliest first."`
}

func (p Problem) String() string {
	if p.Field == Root {
		return p.Detail
	}
	return p.Field.String() + ": " + p.Detail
}

// Problems is everything wrong with one object.
type Problems []Problem

// Err is the [Invalid] error that reports the problems and carries their hints, or nil for none.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	title := ps[0].Summary
	if len(ps) > 1 {
		title = "Invalid values"
	}
	err := Errorf(Invalid, title, "%s", strings.Join(lines, "\n"))
	err.Problems = ps
	for _, p := range ps {
		for _, hint := range p.Hints {
			if !slices.Contains(err.Hints, hint) {
				err.Hints = append(err.Hints, hint)
			}
		}
	}
	return err
}
