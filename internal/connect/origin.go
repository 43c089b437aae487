package connect

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// EnvOrigin is the environment variable that says where the provider's claims are managed from.
const EnvOrigin = "DIBS_ORIGIN"

// DefaultOrigin names the host, the working directory and its Terraform workspace, as in
// "laptop:/home/ml/train:default". The provider and the dibs command get the same answer in the same folder.
func DefaultOrigin(getenv func(string) string) (string, error) {
	const failure = "cannot work out the default origin, so set " + EnvOrigin + ": %w"
	host, err := os.Hostname()
	if err != nil {
		return "", fmt.Errorf(failure, err)
	}
	folder, err := os.Getwd()
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return "", fmt.Errorf(failure, err)
	}
	return strings.ToValidUTF8(host+":"+folder+":"+workspace(getenv), "?"), nil
}

// workspace is the selected workspace. Terraform does not tell providers, so this reads it where Terraform does.
func workspace(getenv func(string) string) string {
	dataDir := cmp.Or(getenv("TF_DATA_DIR"), ".terraform")
	selected, _ := os.ReadFile(filepath.Join(dataDir, "environment")) // There is no file until one is selected.
	return cmp.Or(getenv("TF_WORKSPACE"), strings.TrimSpace(string(selected)), "default")
}
