package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"regexp"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

const (
	// defaultConnections is small because every Terraform process has a pool of its own.
	defaultConnections = 3
	connectionsSetting = "pool_max_conns"
	connectTimeout     = 10 * time.Second
	// stallTimeout ends the transaction of a process that has stopped or been cut
	// off, well before those that wait for its lock give up.
	stallTimeout = lockTimeout / 2
)

// postgres is a schema in a PostgreSQL database: the first of the search path.
type postgres struct {
	name string
}

func openPostgres(url string) (*Store, error) {
	config, connections, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "dibs")
	config.RuntimeParams["client_encoding"] = "UTF8"
	db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(configureSession))
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	db.SetConnMaxIdleTime(10 * time.Second)
	name := "postgres://" + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + cmp.Or(config.Database, config.User)
	if schema := config.RuntimeParams["search_path"]; schema != "" {
		name += "?search_path=" + schema
	}
	return &Store{Reader: Reader{engine: postgres{name}}, readers: db, writer: db}, nil
}

// plainURL has no @ but the one after its password. In any other URL, a piece of
// the password could be taken for the host or the database, and be shown as that.
var plainURL = regexp.MustCompile(`^postgres(ql)?://([^@/?#]*@)?[^@]*$`)

func parseURL(url string) (config *pgx.ConnConfig, connections int, err error) {
	const title = "Unusable database URL"
	if plainURL.MatchString(url) {
		config, err = pgx.ParseConfig(url)
	}
	if config == nil {
		cause := ""
		if file, ok := errors.AsType[*fs.PathError](err); ok { // any other error may quote the URL
			cause = " A file that it names cannot be read: " + file.Error() + "."
		}
		return nil, 0, api.Errorf(api.WrongDatabase, title, "The URL, which is not shown as it may hold a password, is malformed or has an invalid setting.%s "+
			"Write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full, and percent-encode any @, /, ?, # or %% in the password.", cause)
	}
	connections, err = strconv.Atoi(cmp.Or(config.RuntimeParams[connectionsSetting], strconv.Itoa(defaultConnections)))
	if err != nil || connections < 2 {
		return nil, 0, api.Errorf(api.WrongDatabase, title, "%s is a whole number of at least 2: one connection to write, and others to read.", connectionsSetting)
	}
	delete(config.RuntimeParams, connectionsSetting)
	return config, connections, nil
}

// configureSession bounds every wait, and makes commits durable where the server's
// default is not to. It also keeps the planner on the indexes: a plan made for a
// new, small table is kept while that grows. The penalty for the scans that remain,
// such as of the ledger row, would have them compiled, so that is off.
func configureSession(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, fmt.Sprintf(`SET lock_timeout = %d; SET idle_in_transaction_session_timeout = %d; SET enable_seqscan = off; SET jit = off;
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`,
		lockTimeout.Milliseconds(), stallTimeout.Milliseconds()))
	return err
}

func (p postgres) String() string { return p.name }

func (p postgres) format(ctx context.Context, q querier) (int, error) {
	const survey = `WITH tables AS (
			SELECT c.oid, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
			WHERE nspname = current_schema() AND relkind IN ('r', 'p')
			AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'))
		SELECT current_schema(), current_setting('server_encoding'), (SELECT min(relname::text) FROM tables),
			(SELECT count(*) = 3 FROM tables JOIN pg_attribute ON attrelid = tables.oid WHERE relname = 'ledger' AND attname IN ('only_row', 'format', 'identity'))`
	var schema, encoding, table optionalText
	var ours bool
	switch err := q.QueryRowContext(ctx, survey).Scan(&schema, &encoding, &table, &ours); {
	case err != nil:
		return 0, err
	case ours:
		var format int
		err := q.QueryRowContext(ctx, "SELECT format FROM ledger").Scan(&format)
		return format, err
	case schema == "":
		return 0, api.Errorf(api.WrongDatabase, "Schema not found", "No schema in the search path of %s exists and is open to this user. Create one with CREATE SCHEMA, or correct search_path.", p)
	case table != "":
		return 0, api.Errorf(api.WrongDatabase, "Not a dibs database", "The schema %q of %s has tables that dibs did not make, such as %q. It was left as it is. "+
			"Name an empty database, or create a schema and add search_path=ITS_NAME to the URL.", schema, p, table)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return 0, api.Errorf(api.WrongDatabase, "Unusable database encoding", "%s has the encoding %s, which cannot hold every name. Create a database with ENCODING 'UTF8'.", p, encoding)
	default:
		return 0, nil
	}
}

func (postgres) clock() string {
	return "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)"
}

func (postgres) checkPlace() error { return nil }

func (postgres) begin(ctx context.Context, db *sql.DB) (conn *sql.Conn, tx *sql.Tx, err error) {
	for range defaultConnections + 1 { // a restart of the server breaks every idle connection
		if conn, tx, err = beginOnConn(ctx, db); !errors.Is(err, driver.ErrBadConn) {
			break
		}
	}
	return conn, tx, err
}

func (postgres) claimSchema(ctx context.Context, q querier) error {
	_, err := q.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1, hashtext(current_schema()))", applicationID)
	return err
}

// send pipelines the statements: all go out before the first reply is awaited.
func (postgres) send(ctx context.Context, tx *Tx, statements []statement) error {
	var batch pgx.Batch
	for _, s := range statements {
		batch.Queue(s.query, s.args...)
	}
	return tx.conn.Raw(func(raw any) error {
		conn := raw.(*stdlib.Conn).Conn()
		if conn.PgConn().TxStatus() != 'T' { // database/sql has rolled back, and the batch would commit by itself
			return sql.ErrTxDone
		}
		return conn.SendBatch(ctx, &batch).Close()
	})
}

func (postgres) tidy(context.Context, *sql.Conn) {}
