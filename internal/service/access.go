package service

import (
	"cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// Call says who makes a request. Its zero value may do nothing.
type Call struct {
	// Actor is recorded with each change.
	Actor string
	Role  api.Role
	// Project is a member's.
	Project string
	// IdempotencyKey, if any, makes a write happen once however often it is sent.
	IdempotencyKey string

	// token is the stored token, if any, that the call rests on.
	token *bearer
}

// Admin is a call that may do anything, as whoever can open the database may.
func Admin(actor string) Call { return Call{Actor: actor, Role: api.Admin} }

// viewer is whose claims the caller may see by name.
func (c Call) viewer() scheduler.Viewer { return scheduler.Viewer{Project: c.Project} }

// mayRead says why the caller may not read objects of a kind.
func (c Call) mayRead(kind api.Kind) error {
	if c.reads(kind) {
		return nil
	}
	return c.forbidden("read "+kind.Noun()+"s", "an admin's token")
}

func (c Call) reads(kind api.Kind) bool {
	return c.Role == api.Admin || kind != api.KindToken && (c.Role == api.Viewer || c.Role == api.Member)
}

// mayList says why the caller may not ask for a list of a kind and a project. Either may be "".
func (c Call) mayList(kind api.Kind, project string) error {
	return cmp.Or(c.mayRead(kind), c.mayEnter(project))
}

// mayWrite says why the caller may not change objects of a kind.
func (c Call) mayWrite(kind api.Kind) error {
	switch {
	case c.Role == api.Admin, c.Role == api.Member && kind.IsClaim():
		return nil
	case kind.IsClaim():
		return c.forbidden("change "+kind.Noun()+"s", "a member's or an admin's token")
	default:
		return c.forbidden("change "+kind.Noun()+"s", "an admin's token")
	}
}

// mayEnter says why the caller may not reach what a project owns. It is never
// [api.NotFound], on which Terraform would forget hardware that is still held.
func (c Call) mayEnter(project string) error {
	if c.enters(project) {
		return nil
	}
	return admit.Outside(c.Project, project)
}

// enters takes "" for what belongs to no project.
func (c Call) enters(project string) bool {
	return c.Role != api.Member || project == "" || project == c.Project
}

// sees reports whether a record may be shown to the caller.
func (c Call) sees(record store.Record) bool {
	return c.reads(record.Kind) && c.enters(ownerOf(record))
}

// ownerOf is the project that a record belongs to or is, if any.
func ownerOf(record store.Record) string {
	if record.Kind == api.KindProject {
		return record.Name
	}
	return record.Project
}

func (c Call) forbidden(what, remedy string) error {
	return admit.Forbidden(c.Role, c.Project, what, remedy)
}
