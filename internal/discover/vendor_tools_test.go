package discover_test

import (
	"fmt"
	"strings"
	"testing"
)

func smiXML(attached int, gpus ...string) string {
	return fmt.Sprintf("<?xml version=\"1.0\" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM \"nvsmi_device_v12.dtd\">\n"+
		"<nvidia_smi_log>\n<attached_gpus>%d</attached_gpus>\n%s</nvidia_smi_log>\n", attached,
		strings.Join(gpus, "\n"))
}

func TestNvidiaSMIAsXML(t *testing.T) {
	const whole = `<gpu id="00000000:01:00.0"><product_name>NVIDIA H100</product_name><uuid>GPU-a</uuid>
		<mig_mode><current_mig>Disabled</current_mig><pending_mig>Enabled</pending_mig></mig_mode>
		<fb_memory_usage><total>95830 MiB</total></fb_memory_usage></gpu>`
	const cut = `<gpu id="00000000:02:00.0"><product_name>NVIDIA A100-SXM4-40GB</product_name><uuid>GPU-b</uuid>
		<mig_mode><current_mig>Enabled</current_mig></mig_mode><mig_devices><mig_device><index>0</index>
		<fb_memory_usage><total>4864 MiB</total></fb_memory_usage></mig_device></mig_devices></gpu>`
	expectReadings(t, map[string]reading{
		"two cards": {
			input:     smiXML(2, whole, cut),
			instances: "in0 | 1 H100_NVL class=GPU uuids=[GPU-a] | 1 A100 mig=true uuids=[GPU-b]",
		},
		"one of two":   {input: smiXML(2, cut), refusal: "attached_gpus is 2"},
		"two machines": {input: smiXML(1, whole) + smiXML(1, cut), refusal: "It has several logs"},
		"cut short":    {input: smiXML(2, whole, cut)[:300], refusal: "This is not valid XML"},
		"a lost card": {
			input:   smiXML(1, strings.Replace(whole, "NVIDIA H100", "Unknown Error", 1)),
			refusal: `card "00000000:01:00.0": nvidia-smi gives "Unknown Error"`,
		},
	})
}

func amdDevice(index int, address, mode string) string {
	return fmt.Sprintf(`{"gpu": %d, "asic": {"market_name": "AMD Instinct MI300X"}, "bus": {"bdf": %q},
		"partition": {"compute_partition": %q}, "board": "N/A"}`, index, address, mode)
}

func TestAMDSMI(t *testing.T) {
	list := func(devices ...string) string { return "[" + strings.Join(devices, ",\n") + "]" }
	two := list(amdDevice(0, "0000:05:00.0", "SPX"), amdDevice(1, "0000:26:00.0", "N/A"))
	expectReadings(t, map[string]reading{
		"a list":     {input: two, instances: "in0 | 2 MI300X", note: "amd-smi does not say which machine"},
		"ROCm 7":     {input: `{"gpu_data": ` + two + `}`, options: options{Name: "a"}, instances: "a | 2 MI300X"},
		"one device": {input: amdDevice(3, "0000:05:00.0", "SPX"), instances: "in0 | 1 MI300X indices=[3]"},
		"partitions by mode": {
			input:     list(amdDevice(0, "0000:05:00.0", "DPX"), amdDevice(1, "0000:26:00.0", "SPX")),
			instances: "in0 | 1 MI300X indices=[1]", note: "1 of the 2 devices are partitions",
		},
		"partitions by address": {
			input: list(amdDevice(0, "0000:05:00.0", "N/A"), amdDevice(1, "0000:05:00.1", "N/A")), instances: "in0",
		},
		"an old driver": {
			input:     `[{"gpu": 0, "asic": {"market_name": "0x74a1"}, "board": {"product_name": "Instinct MI300X"}}]`,
			instances: "in0 | 1 MI300X",
		},
		"two machines": {input: two + two, refusal: "This is not one machine's output"},
	})
}
