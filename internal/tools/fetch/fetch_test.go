package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/klauspost/compress/zstd"
)

var wanted = pin{"terraform", "1.2.3"}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A site is a set of files by path, served on loopback.
type site map[string][]byte

func (s site) serve(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, ok := s[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		if strings.HasSuffix(r.URL.Path, ".json") {
			w.Header().Set("Content-Type", "application/json")
		}
		must(w.Write(content))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func zipped(name string, content []byte) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	must(must(archive.Create(name)).Write(content))
	check(archive.Close())
	return data.Bytes()
}

func compressed(data []byte) []byte { return must(zstd.NewWriter(nil)).EncodeAll(data, nil) }

const releaseFolder = "/terraform/1.2.3/"

// releaseSite is laid out as HashiCorp's is. It also returns the key that signed it.
func releaseSite() (site, string) {
	signer := must(openpgp.NewEntity("releases", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}))
	var key, signature bytes.Buffer
	armored := must(armor.Encode(&key, openpgp.PublicKeyType, nil))
	check(signer.Serialize(armored))
	check(armored.Close())

	archive := zipped(executable("terraform"), []byte("the maker's build"))
	sums := fmt.Appendf(nil, "%x  terraform.zip\n", sha256.Sum256(archive))
	check(openpgp.DetachSign(&signature, signer, bytes.NewReader(sums), nil))
	return site{
		releaseFolder + "index.json": fmt.Appendf(nil, `{"name": "terraform", "version": "1.2.3", "shasums": "t_SHA256SUMS", "shasums_signature": "t_SHA256SUMS.sig",
			"builds": [{"os": %q, "arch": %q, "filename": "terraform.zip", "url": %q}]}`, runtime.GOOS, runtime.GOARCH, releaseFolder+"terraform.zip"),
		releaseFolder + "t_SHA256SUMS":     sums,
		releaseFolder + "t_SHA256SUMS.sig": signature.Bytes(),
		releaseFolder + "terraform.zip":    archive,
	}, key.String()
}

func condaPackage(stem string) []byte {
	var data bytes.Buffer
	files := tar.NewWriter(&data)
	for _, name := range []string{"bin/" + executable("terraform"), "share/README", "bin/../../outside"} {
		check(files.WriteHeader(&tar.Header{Name: name, Size: int64(len(stem))}))
		must(io.WriteString(files, stem))
	}
	check(files.Close())
	return zipped("pkg-"+stem+".tar.zst", compressed(data.Bytes()))
}

// channel has several builds, each of a program that holds the name of its package.
func channel(depends ...string) site {
	s, builds := site{}, map[string]build{}
	for _, b := range []build{
		{Name: "terraform", Version: "1.2.3", Number: 2},
		{Name: "terraform", Version: "1.2.3", Number: 10},
		{Name: "terraform", Version: "1.2.30", Number: 11},
		{Name: "terraform-ls", Version: "1.2.3", Number: 12},
	} {
		stem := fmt.Sprintf("%s-%s-%d", b.Name, b.Version, b.Number)
		archive := condaPackage(stem)
		b.Depends, b.SHA256 = depends, fmt.Sprintf("%x", sha256.Sum256(archive))
		s["/"+platform()+"/"+stem+".conda"], builds[stem+".conda"] = archive, b
	}
	s["/"+platform()+"/repodata.json.zst"] = compressed(must(json.Marshal(map[string]any{
		"info":           map[string]string{"subdir": platform()},
		"packages":       map[string]build{"terraform-1.2.3-99.tar.bz2": {Name: "terraform", Version: "1.2.3", Number: 99}},
		"packages.conda": builds,
		"removed":        []string{"x"},
	})))
	return s
}

// installed runs an installer, and returns the content of the only program that it left.
func installed(t *testing.T, in installer, p pin) (string, error) {
	t.Helper()
	in.log = t.Output()
	prefix := filepath.Join(t.TempDir(), "with space")
	err := in.install(t.Context(), p, prefix)
	programs, _ := os.ReadDir(filepath.Join(prefix, "bin"))
	if len(programs) == 0 {
		return "", err
	}
	if len(programs) > 1 || (runtime.GOOS != "windows" && must(programs[0].Info()).Mode()&0o100 == 0) {
		t.Errorf("want one executable program, got %v", programs)
	}
	return string(must(os.ReadFile(filepath.Join(prefix, "bin", executable(p.name))))), err
}

func checkInstalls(t *testing.T, in installer, want string) {
	t.Helper()
	if got, err := installed(t, in, wanted); err != nil || got != want {
		t.Errorf("installed %q with the error %v, want %q", got, err, want)
	}
}

func checkRefuses(t *testing.T, in installer, p pin, cause string) {
	t.Helper()
	if got, err := installed(t, in, p); got != "" || err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("installed %q with the error %v, want nothing and %q", got, err, cause)
	}
}

func TestTheMakersReleaseComesFirst(t *testing.T) {
	release, key := releaseSite()
	checkInstalls(t, installer{releaseSite: release.serve(t), releaseKey: key, channel: channel().serve(t)}, "the maker's build")
}

func TestAReleaseThatFailsVerificationIsAnErrorNotAFallback(t *testing.T) {
	for file, cause := range map[string]string{"terraform.zip": "failed its checksum", "t_SHA256SUMS": "unable to verify"} {
		release, key := releaseSite()
		release[releaseFolder+file] = append(release[releaseFolder+file], '\n')
		checkRefuses(t, installer{releaseSite: release.serve(t), releaseKey: key, channel: channel().serve(t)}, wanted, cause)
	}
}

func TestTheLatestCondaBuildOfThePinServesWhereTheReleaseSiteDoesNot(t *testing.T) {
	checkInstalls(t, installer{releaseSite: site{}.serve(t), channel: channel("__glibc >=2.17").serve(t)}, "terraform-1.2.3-10")
}

func TestADamagedCondaPackageIsNotUnpacked(t *testing.T) {
	damaged := channel()
	damaged["/"+platform()+"/terraform-1.2.3-10.conda"] = condaPackage("terraform-1.2.3-10")[1:]
	checkRefuses(t, installer{channel: damaged.serve(t)}, wanted, "but the channel lists")
}

func TestAMissingVersionPointsToThePins(t *testing.T) {
	checkRefuses(t, installer{channel: channel().serve(t)}, pin{"terraform", "1.2"}, "check scripts/tools.txt")
}

func TestAPackageWithDependenciesAsksForMicromamba(t *testing.T) {
	checkRefuses(t, installer{channel: channel("python >=3.11").serve(t)}, wanted, "python >=3.11; put micromamba on PATH")
}

func TestMicromambaIsAskedForTheExactVersionFromCondaForgeAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for micromamba is a shell script")
	}
	micromamba := filepath.Join(t.TempDir(), "micromamba")
	check(os.WriteFile(micromamba, []byte("#!/bin/sh\necho \"$@\"\nexit 1\n"), 0o755))
	checkRefuses(t, installer{micromamba: micromamba, channel: channel().serve(t)}, wanted, "--override-channels --channel conda-forge terraform==1.2.3")
}
