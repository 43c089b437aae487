package store

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// This file has what dibs does to work through a connection pooler such as PgBouncer.

// The SQLSTATE codes by which a pooler shows itself.
const (
	protocolViolation          = "08P01" // PgBouncer's code for all of its own errors
	invalidStatementName       = "26000"
	duplicatePreparedStatement = "42P05"
)

const (
	poolerProblem  = "Unusable connection pooler"
	useSessionMode = "dibs needs a server session of its own for each connection. " +
		"In PgBouncer, set pool_mode = session for this database."
)

// selectSchema sets the search path of a new session, if the URL has one. It is not sent as a start-up
// parameter, because PgBouncer refuses that or, if told to ignore it, leaves every fleet in the schema public.
func (p postgres) selectSchema(ctx context.Context, conn *pgx.Conn) error {
	if p.searchPath != "" {
		const set = "SELECT set_config('search_path', $1, false)"
		_, err := conn.Exec(ctx, set, pgx.QueryExecModeExec, p.searchPath)
		return err
	}
	if !strings.Contains(conn.Config().RuntimeParams["options"], "search_path") {
		return nil
	}
	var arrived bool
	const ask = "SELECT source = 'client' FROM pg_settings WHERE name = 'search_path'"
	if err := conn.QueryRow(ctx, ask, pgx.QueryExecModeExec).Scan(&arrived); err != nil || arrived {
		return err
	}
	return api.Errorf(api.WrongDatabase, poolerProblem,
		"A pooler in front of %s dropped the search_path in options, so dibs would use the wrong schema. "+
			"Write search_path=NAME in the URL instead.", p)
}

// checkSearchPath fails if a query runs with another search path than its connection set.
func (p postgres) checkSearchPath(current string) error {
	if p.searchPath == "" || current == p.searchPath {
		return nil
	}
	return api.Errorf(api.WrongDatabase, poolerProblem,
		"A session of %s has lost its search path, and has %q. %s", p, current, useSessionMode)
}

// explainPooler explains an error that a pooler caused and that trying again would not mend. It returns nil
// for any other. Once connected, 08P01 is also how PgBouncer says that it lost the server, which is worth a retry.
func (p postgres) explainPooler(err error, refusal *pgconn.PgError) error {
	_, whileConnecting := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case refusal.Code == protocolViolation && whileConnecting:
		return api.Errorf(api.WrongDatabase, poolerProblem,
			"A pooler such as PgBouncer refused the connection to %s: %s. "+
				"Check the URL and its settings against the pooler's configuration.", p, refusal.Message)
	case refusal.Code == duplicatePreparedStatement, refusal.Code == invalidStatementName:
		return api.Errorf(api.WrongDatabase, poolerProblem,
			"%s answered: %s. A pooler is sharing its sessions among clients. %s", p, refusal.Message, useSessionMode)
	default:
		return nil
	}
}
