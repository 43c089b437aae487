package connect

import (
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// WarningTitle is the title of a [DatabaseWarning].
const WarningTitle = "Database on a network file system"

// DatabaseWarning explains the risk of a SQLite database that is on a network file system.
// It is "" for any other location. It does not open the database.
func DatabaseWarning(location string, hooks Hooks) string {
	detect := store.NetworkFileSystem
	if hooks.NetworkFileSystem != nil {
		detect = hooks.NetworkFileSystem
	}
	fileSystem := detect(location)
	if fileSystem == "" {
		return ""
	}
	return fmt.Sprintf("The SQLite database %s is on a network file system (%s). "+
		"If two hosts open it, it can be damaged, and hardware can be granted twice. "+
		"Move it to a local disk and share it with `dibs serve`, or use PostgreSQL.", location, fileSystem)
}
