package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

const (
	// smallestDatabase is the size of SQLite's smallest page. SQLite would overwrite some files that are smaller.
	smallestDatabase = 512
	// newFileMode is the mode of a new database, less the umask. SQLite's own is 0644, which keeps the group from
	// writing whatever the umask says. SQLite gives the files beside a database the mode of the database.
	newFileMode = 0o664

	unusablePath = "Unusable database path"
)

// creating keeps this process from opening a database while it is still creating the file. Closing any descriptor of
// a file releases all the POSIX locks that the process has on it, SQLite's included.
var creating sync.Mutex

// findFile checks that a location can be a SQLite database. Unless mustExist is set, it creates a missing file, empty.
func findFile(location string, mustExist bool) (*sqliteFile, error) {
	if err := checkIsPath(location); err != nil {
		return nil, err
	}
	path, err := filepath.Abs(location)
	if err != nil {
		return nil, err
	}
	file := &sqliteFile{path: path}

	creating.Lock()
	defer creating.Unlock()
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && mustExist:
		return nil, missing(file)
	case errors.Is(err, fs.ErrNotExist):
		if err := file.create(); err != nil {
			return nil, err
		}
	case err != nil:
		return nil, api.Errorf(api.WrongDatabase, unusablePath, "%v. Correct the path or its permissions.", err)
	case !info.Mode().IsRegular():
		return nil, api.Errorf(api.WrongDatabase, unusablePath,
			"%s is not a file. Name one, such as %s.", path, filepath.Join(path, "dibs.db"))
	case info.Size() > 0 && info.Size() < smallestDatabase:
		return nil, file.notSQLite()
	}
	file.log = besideFile(path, logSuffix)
	file.readOnly = !mayWrite(path)
	return file, nil
}

// connectionString matches PostgreSQL's "key=value" form of a URL.
var connectionString = regexp.MustCompile(`^(host|dbname|user)=|(^|\s)password=`)

// checkIsPath refuses a location that was not meant as the path of a file. Its errors never show a password.
func checkIsPath(location string) error {
	const forms = "A database is the path of a SQLite file, such as dibs.db, or a postgres:// URL"
	if connectionString.MatchString(location) {
		return api.Errorf(api.WrongDatabase, unusablePath,
			"%s. Write the settings as postgres://USER:PASSWORD@HOST:PORT/DATABASE.", forms)
	}
	scheme, _, isURL := strings.Cut(location, "://")
	if isURL || location == ":memory:" {
		return api.Errorf(api.WrongDatabase, unusablePath, "%s, and %q starts neither.", forms, scheme)
	}
	return nil
}

// create makes an empty file, which SQLite treats as a new database. It leaves alone one that another process has
// created meanwhile.
func (f *sqliteFile) create() error {
	if folder := filepath.Dir(f.path); !exists(folder) {
		return api.Errorf(api.WrongDatabase, unusablePath,
			"The folder %s does not exist. Create it, or correct the path.", folder)
	}
	created, err := os.OpenFile(f.path, os.O_RDONLY|os.O_CREATE, newFileMode)
	if err != nil {
		return f.notWritable(err)
	}
	return created.Close()
}

// SQLite keeps two files beside a database while it is open: the write-ahead log, and an index of the log that all
// connections share.
const (
	logSuffix      = "-wal"
	logIndexSuffix = "-shm"
)

// besideFile is the path of one of those files. They lie beside the database itself, not beside a link to it.
func besideFile(path, suffix string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path + suffix
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// NetworkFileSystem names the network file system, such as "NFS", that holds the SQLite database at a location or
// would hold it. It returns "" for a local disk, for PostgreSQL, and where it cannot tell. It opens nothing.
func NetworkFileSystem(location string) string {
	if checkIsPath(location) != nil {
		return ""
	}
	if !exists(location) {
		location = filepath.Dir(location)
	}
	return networkFileSystem(location)
}
