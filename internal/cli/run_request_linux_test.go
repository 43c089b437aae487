package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// output runs a script that must succeed, and returns what it printed.
func (r runner) output(flags, script string) string {
	r.t.Helper()
	return r.start(flags, script).output()
}

func (j *runningJob) output() string {
	j.t.Helper()
	return strings.TrimSpace(j.end().Expect(j.t, 0).Stdout)
}

func (r runner) expectOutput(flags, script, want string) {
	r.t.Helper()
	if got := r.output(flags, script); got != want {
		r.t.Errorf("dibs run %s printed %q, want %q", flags, got, want)
	}
}

// awkwardPort would run commands, or fall apart, if it went through a shell.
const awkwardPort = `/dev/tty USB0 "a" 'b' $(echo c) ` + "`echo d`;e=f"

// addBoards adds the equipment board-1 and board-2, of the revisions b and c.
func (r runner) addBoards() {
	attributes := []api.Attribute{{Name: "rev"}, {Name: "serial-port", Default: new(awkwardPort)}}
	dibstest.Create(r.Fleet, api.ResourceType{Name: "board", Attributes: attributes})
	for name, rev := range map[string]string{"board-1": "b", "board-2": "c"} {
		dibstest.Create(r.Fleet, api.ResourceInstance{
			Name: name, Type: "board", Attributes: map[string]string{"rev": rev},
		})
	}
}

func takesAnyBoard(r runner) {
	r.addBoards()
	const describe = `echo $DIBS_INSTANCE $DIBS_INSTANCE_TYPE $DIBS_ATTRIBUTE_REV "[$CUDA_VISIBLE_DEVICES]"`
	r.expectOutput("--type board --attribute rev=c", describe, "board-2 board c []")
	r.expectOutput("--attribute rev=b", describe, "board-1 board b []")
	r.expectOutput("--type board --where rev!=b", describe, "board-2 board c []")
	r.expectOutput("--type board --prefer rev==c", describe, "board-2 board c []")

	nested := r.command("--type board", `printf %s "$DIBS_ATTRIBUTE_SERIAL_PORT$DIBS_ATTRIBUTE_RACK"`)
	nested.Env = append(nested.Env, "DIBS_ATTRIBUTE_RACK=of-an-outer-run")
	if got := nested.start().output(); got != awkwardPort {
		r.t.Errorf("got the port %q", got)
	}

	r.prints("reserve --instance board-1 --name first")
	r.expectOutput("--type board", "echo $DIBS_INSTANCE", "board-2")
	r.prints("reserve --instance board-2 --name second")
	r.do("run --type board true").Expect(r.t, 123, "(busy)")
	r.do("run --type bord true").Expect(r.t, 125, `Did you mean "board"?`)
	waiter := r.start("--type board --wait 1m", "echo $DIBS_INSTANCE")
	waitUntil(r.t, "the job is in the queue", func() bool { return r.waiting() == 1 })
	r.prints("release second")
	if got := waiter.output(); got != "board-2" {
		r.t.Errorf("the waiter got %q", got)
	}
	r.lists("list --all", "first")
}

func takesNoOtherMachine(r runner) {
	r.expectOutput("--type server --gpu H100:1 --strategy SPREAD", "echo $DIBS_INSTANCE", r.host)
	r.expectOutput("--type server", "echo $DIBS_INSTANCE", r.host)

	// A type may have both machines and equipment.
	dibstest.Create(r.Fleet, api.ResourceType{Name: "rig"})
	dibstest.Create(r.Fleet, api.ResourceInstance{Name: "a-computer", Type: "rig", CPU: new(api.Quantity("4"))})
	r.do("run --type rig true").Expect(r.t, 125, "Nothing on this host", `"a-computer"`)
	dibstest.Create(r.Fleet, api.ResourceInstance{Name: "rig-1", Type: "rig"})
	dibstest.Create(r.Fleet, api.ResourceInstance{Name: "rig-2", Type: "rig", Drain: new(true)})
	dibstest.Create(r.Fleet, api.ResourceInstance{Name: "rig-3", Type: "rig"})
	r.do("run --type rig --cpu 1 true").Expect(r.t, 125, "Nothing on this host")
	r.expectOutput("--type rig --prefer @instance==rig-3 --prefer @instance==rig-1", "echo $DIBS_INSTANCE", "rig-3")
	r.prints("reserve --instance rig-1 --name first")
	r.expectOutput("--type rig", "echo $DIBS_INSTANCE", "rig-3")

	dibstest.Delete[api.ResourceInstance](r.Fleet, "rig-3")
	r.do("run --type rig true").Expect(r.t, 123, "(busy)")
	waiter := r.start("--type rig --wait 1m", "echo $DIBS_INSTANCE")
	waitUntil(r.t, "the job is in the queue", func() bool { return r.waiting() == 1 })
	r.prints("release first")
	if got := waiter.output(); got != "rig-1" {
		r.t.Errorf("the waiter got %q", got)
	}
}

func (r runner) setDevices(devices ...api.Device) {
	dibstest.Edit(r.Fleet, r.host, func(i *api.ResourceInstance) { i.Devices = devices })
}

func takesCustomDeviceOrBlueprint(r runner) {
	r.setDevices(
		api.Device{Model: "MI300X", Count: new(int64(8))},
		api.Device{Model: "Warp9", Class: new("NPU"), Count: new(int64(4))},
	)
	r.expectOutput("--device MI300X:2 --class AMD_GPU", "echo $ROCR_VISIBLE_DEVICES", "0,1")
	r.expectOutput("--device H100,MI300X --indices 5,3", "echo $ROCR_VISIBLE_DEVICES", "3,5")
	r.expectOutput("--gpu 2 --min-memory 100Gi --class AMD_GPU", "echo $ROCR_VISIBLE_DEVICES", "0,1")
	r.prints("reserve --device Warp9 --class NPU")
	result := r.start("--device Warp9:2 --class NPU", "echo $DIBS_DEVICE_INDICES").end()
	if result.Expect(r.t, 0, "must use only those in DIBS_DEVICE_INDICES").Stdout != "1,2\n" {
		r.t.Errorf("got %+v", result)
	}

	r.addBoards()
	const oneBoard = "inputs:\n  rev: {type: string}\n" +
		"resources:\n  dut:\n    selector: {type: board, attributes: {rev: '{{ .inputs.rev }}'}}\n"
	j := r.command("--blueprint - --input rev=c", "echo $DIBS_INSTANCE")
	j.Stdin = strings.NewReader(oneBoard)
	if got := j.start().output(); got != "board-2" {
		r.t.Errorf("the blueprint got %q", got)
	}
	r.Stdin = oneBoard + "  other:\n    selector: {type: board}\n"
	r.do("run --blueprint - --input rev=c true").Expect(r.t, 125, "several parts", "dibs run --in")
}

// fakeNvidiaSMI shows a card with 3g.20gb partitions at the slices 0 and 4, after a card with another partition.
// The driver numbers the two in the opposite order to their slices.
const fakeNvidiaSMI = `#!/bin/sh
case "$*" in
"mig -lgi -i GPU-b")
	[ -n "$UNPRIVILEGED" ] && { echo "Failed to display GPU instances: Insufficient Permissions"; exit 4; }
	echo '| GPU   Name             Profile  Instance   Placement  |'
	echo '|   1  MIG 3g.20gb          9        1          4:4     |'
	echo '|   1  MIG 3g.20gb          9        2          0:4     |';;
"-q -x -i GPU-b")
	echo '<?xml version="1.0" ?><!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">'
	echo '<nvidia_smi_log><gpu id="00000000:0F:00.0"><uuid>GPU-b</uuid><mig_devices>'
	echo '<mig_device><index>0</index><gpu_instance_id>1</gpu_instance_id></mig_device>'
	echo '<mig_device><index>1</index><gpu_instance_id>2</gpu_instance_id></mig_device>'
	echo '</mig_devices></gpu></nvidia_smi_log>';;
-L)
	echo 'GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-a)'
	echo '  MIG 7g.40gb     Device  0: (UUID: MIG-other)'
	echo 'GPU 1: NVIDIA A100-SXM4-40GB (UUID: GPU-b)'
	echo '  MIG 3g.20gb     Device  0: (UUID: MIG-at-4)'
	echo '  MIG 3g.20gb     Device  1: (UUID: MIG-at-0)';;
*) exit 2;;
esac
`

func namesMIGPartition(r runner) {
	r.setDevices(api.Device{Model: "A100", MIG: new(true), Indices: []int64{1}, UUIDs: []string{"GPU-b"}})
	// Another process writes the script. If this one did, a child of a parallel test could inherit
	// the open file, and the script could not be run ("text file busy").
	folder := r.t.TempDir()
	install := exec.CommandContext(r.t.Context(), "sh", "-c", "cat > nvidia-smi && chmod +x nvidia-smi")
	install.Dir = folder
	install.Stdin = strings.NewReader(fakeNvidiaSMI)
	if err := install.Run(); err != nil {
		r.t.Fatal(err)
	}
	run := func(flags string, env ...string) *runningJob {
		j := r.command(flags, "echo $CUDA_VISIBLE_DEVICES")
		j.Env = append(append(j.Env, "PATH="+folder+":"+os.Getenv("PATH")), env...)
		return j.start()
	}
	const partition = "--device A100 --partition 3g.20gb"
	run("--device A100 --partition 1g.5gb").expectStopped(125, "no such partition", "-cgi 1g.5gb:")
	run(partition, "UNPRIVILEGED=1").expectStopped(125, "Insufficient Permissions", "DIBS_PARTITION_UUIDS")
	r.lists("list --all", "")

	held := r.reservation("reserve --name half " + partition)
	start := *held.Allocations[api.DefaultRequest][0].Devices[0].Start
	const listed = "DIBS_PARTITION_UUIDS=1/3g.20gb/0=MIG-listed-0, 1/3g.20gb/4=MIG-listed-4"
	got := []string{run("--in half").output(), run(partition).output(), run("--in half", listed).output()}
	want := []string{fmt.Sprint("MIG-at-", start), fmt.Sprint("MIG-at-", 4-start), fmt.Sprint("MIG-listed-", start)}
	if !slices.Equal(got, want) {
		r.t.Errorf("got %q, want %q", got, want)
	}
}

// expectNotBefore checks a time that a script has printed with date +%s%N.
func (r runner) expectNotBefore(printed string, start time.Time) {
	r.t.Helper()
	nanoseconds, err := strconv.ParseInt(printed, 10, 64)
	if err != nil || time.Unix(0, nanoseconds).Before(start) {
		r.t.Errorf("the command ran at %s, before its booking's start at %d", printed, start.UnixNano())
	}
}

func booksASlot(r runner) {
	start := time.Now().Add(2 * time.Second)
	flags := "--gpu H100:1 --starts-at " + start.Format(time.RFC3339Nano)
	r.do("run "+flags+" true").Expect(r.t, 125, "--starts-at needs --ttl")
	r.expectNotBefore(r.output(flags+" --ttl 1h", "date +%s%N"), start)

	tomorrow := time.Now().Add(24 * time.Hour).Format(time.RFC3339)
	j := r.start("--gpu H100:1 --ttl 1h --starts-at "+tomorrow, "echo ran")
	waitUntil(r.t, "the slot is booked", func() bool { return len(dibstest.All[api.Reservation](r.Fleet)) == 1 })
	j.must(j.Process.Signal(syscall.SIGTERM))
	j.expectStopped(130)
	r.lists("list --all", "")
}
