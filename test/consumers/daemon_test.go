//go:build consumers

package consumers_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const imageJSON = `{"Id": "sha256:0123456789abcdef", "RepoTags": ["ubuntu:24.04"]}`

// daemon stands in for Docker's, on a socket of its own. It has every image, and
// remembers each container so that a client can inspect it, but it runs nothing.
type daemon struct {
	host string

	mu sync.Mutex
	// requests are the bodies of the requests to create a container. A container's id is its position.
	requests []json.RawMessage
}

func startDaemon(t *testing.T) *daemon {
	t.Helper()
	dir, err := os.MkdirTemp("", "dibs") //nolint:usetesting // t.TempDir is too long for a socket's path
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	check(t, err)

	d := &daemon{host: "unix://" + listener.Addr().String()}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: d}}
	server.Start()
	t.Cleanup(server.Close)
	return d
}

var containerPath = regexp.MustCompile(`/containers/(\d{64})/(json|start)$`)

func containerID(position int) string { return fmt.Sprintf("%064d", position) }

func (d *daemon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w.Header().Set("Api-Version", "1.47")
	w.Header().Set("Ostype", "linux")
	w.Header().Set("Content-Type", "application/json")
	path := r.URL.Path
	container := containerPath.FindStringSubmatch(path)
	switch {
	case strings.HasSuffix(path, "/_ping"):
	case strings.HasSuffix(path, "/images/json"):
		fmt.Fprint(w, "["+imageJSON+"]")
	case strings.Contains(path, "/images/"):
		fmt.Fprint(w, imageJSON)
	case strings.HasSuffix(path, "/containers/create"):
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"Id": %q}`, containerID(len(d.requests)))
		d.requests = append(d.requests, body)
	case strings.HasSuffix(path, "/containers/json"):
		var list []string
		for position := range d.requests {
			list = append(list, fmt.Sprintf(`{"Id": %q}`, containerID(position)))
		}
		fmt.Fprint(w, "["+strings.Join(list, ",")+"]")
	case container != nil && container[2] == "start":
		w.WriteHeader(http.StatusNoContent)
	case container != nil:
		position, _ := strconv.Atoi(container[1])
		d.inspect(w, position)
	default:
		http.Error(w, `{"message": "only a stand-in"}`, http.StatusNotImplemented)
	}
}

// inspect describes a running container. Like Docker's daemon, it gives the id of
// the image in place of its name, and fills in the defaults of what was left unset.
func (d *daemon) inspect(w http.ResponseWriter, position int) {
	var request struct{ HostConfig map[string]json.RawMessage }
	if err := json.Unmarshal(d.requests[position], &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	defaults := map[string]string{"ShmSize": "67108864", "Runtime": `"runc"`, "IpcMode": `"private"`}
	for key, value := range defaults {
		if slices.Contains([]string{"", "0", `""`}, string(request.HostConfig[key])) {
			request.HostConfig[key] = json.RawMessage(value)
		}
	}
	request.HostConfig["LogConfig"] = json.RawMessage(`{"Type": "json-file", "Config": {}}`)
	hostConfig, _ := json.Marshal(request.HostConfig)
	fmt.Fprintf(w, `{"Id": %q, "Name": "/train", "Image": "sha256:0123456789abcdef", "State": {"Running": true},
		"Config": %s, "HostConfig": %s, "NetworkSettings": {}}`,
		containerID(position), d.requests[position], hostConfig)
}

// created returns the container that was created last.
func (d *daemon) created(t *testing.T) creation {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.requests) == 0 {
		t.Fatal("no container was created")
	}
	c := fromJSON[creation](t, string(d.requests[len(d.requests)-1]))
	slices.Sort(c.Env)
	slices.SortFunc(c.HostConfig.Ulimits, func(a, b ulimit) int { return strings.Compare(a.Name, b.Name) })
	return c
}
