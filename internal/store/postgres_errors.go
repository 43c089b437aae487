package store

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func (p postgres) explain(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return cmp.Or(p.explainPooler(err, refusal), p.explainRefusal(refusal))
	}
	if errors.Is(err, pgconn.ErrReadOnlyConnection) {
		return p.readOnly()
	}
	if failed, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return api.Errorf(api.Unavailable, "Database unreachable",
			"Connecting to %s failed: %s. Check the URL, and that PostgreSQL is running.",
			p, firstLine(failed.Unwrap()))
	}
	if isConnectionLost(err) {
		return p.connectionLost(firstLine(err))
	}
	return api.Errorf(api.Internal, "Database error", "%s: %v", p, err)
}

// isConnectionLost reports whether an error means that the connection to the server has ended.
func isConnectionLost(err error) bool {
	if _, network := errors.AsType[net.Error](err); network || pgconn.SafeToRetry(err) {
		return true
	}
	signs := []error{
		io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, pgconn.ErrConnClosed, sql.ErrConnDone, sql.ErrTxDone,
	}
	return slices.ContainsFunc(signs, func(sign error) bool { return errors.Is(err, sign) })
}

// SQLSTATE codes, under PostgreSQL's names for them. Those of two characters are classes, which are prefixes of codes.
const (
	classConnectionException   = "08"
	classInvalidAuthorization  = "28"
	classTransactionRollback   = "40"
	classInsufficientResources = "53"
	classOperatorIntervention  = "57"

	featureNotSupported      = "0A000" // as when a migration changes the columns of a prepared statement
	invalidParameterValue    = "22023"
	readOnlyTransaction      = "25006"
	idleInTransactionTimeout = "25P03"
	invalidCatalogName       = "3D000"
	insufficientPrivilege    = "42501"
	undefinedObject          = "42704"
	undefinedTable           = "42P01"
	diskFull                 = "53100"
	lockNotAvailable         = "55P03"
)

// explainRefusal explains an error that the server sent, by its SQLSTATE.
func (p postgres) explainRefusal(e *pgconn.PgError) error {
	is := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(e.Code, prefix) })
	}
	switch {
	case is(diskFull):
		return api.Errorf(api.StorageFull, "Disk full",
			"The disk of %s is full. Nothing was changed. Free some space, and try again.", p)
	case is(lockNotAvailable):
		return api.Errorf(api.Unavailable, "Database in use",
			"Another process has held a lock in %s for more than %s. Nothing was changed. "+
				"Try again, or look for it in pg_stat_activity.",
			p, lockTimeout)
	case is(readOnlyTransaction):
		return p.readOnly()
	case is(classConnectionException, classOperatorIntervention, idleInTransactionTimeout):
		return p.connectionLost(e.Message)
	case is(classInsufficientResources, classTransactionRollback, featureNotSupported):
		return api.Errorf(api.Unavailable, "Database busy",
			"%s answered: %s. Nothing was changed. Try again.", p, e.Message)
	case is(classInvalidAuthorization, insufficientPrivilege):
		return api.Errorf(api.WrongDatabase, "Database refused access",
			"%s answered: %s. Check the user and password, "+
				"and that the user may create and change tables in the schema.",
			p, e.Message)
	case is(undefinedObject, invalidParameterValue):
		return api.Errorf(api.WrongDatabase, unusableURL,
			"%s answered: %s. Correct the settings after the ? in the URL.", p, e.Message)
	case is(invalidCatalogName):
		return api.Errorf(api.WrongDatabase, "Database not found",
			"There is no database at %s. Create it with createdb, or correct the URL.", p)
	case is(undefinedTable):
		return api.Errorf(api.Unavailable, "Database emptied",
			"The tables of dibs have gone from %s: %s. If a backup is being restored, try again when that is done.",
			p, e.Message)
	default:
		return api.Errorf(api.Internal, "Database error", "%s answered: %s (SQLSTATE %s).", p, e.Message, e.Code)
	}
}

func (p postgres) connectionLost(cause string) error {
	return api.Errorf(api.Unavailable, "Database connection lost",
		"The connection to %s ended: %s. "+
			"A change may or may not have been made; sending it again with the same idempotency key is safe.",
		p, cause)
}

func (p postgres) readOnly() error {
	return api.Errorf(api.Unavailable, "Database is read-only",
		"%s is a standby or accepts no writes, and dibs uses only the primary. "+
			"Name that, or list every host in the URL.",
		p)
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
