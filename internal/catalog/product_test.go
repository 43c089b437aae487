package catalog_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
)

func TestProductNamesMatchByWholeWords(t *testing.T) {
	for want, names := range map[string][]string{
		"GPU T4":   {"Tesla T4", "nvidia-tesla-t4", "t4"},
		"GPU V100": {"Tesla V100-SXM2-32GB", "Tesla V100-PCIE-16GB", "v100_32g"},
		"GPU A2":   {"NVIDIA A2"},
		"GPU A10":  {"NVIDIA A10"},
		"GPU A10G": {"NVIDIA A10G"},
		"GPU L4":   {"NVIDIA L4"},
		"GPU L40s": {"NVIDIA L40S"},
		"GPU A100": {"NVIDIA A100-SXM4-40GB", "A100-PCIE-40GB", "a100", "A100s"},
		"GPU A100_80G": {
			"NVIDIA A100-SXM4-80GB", "NVIDIA A100 80GB PCIe", "A100 (80 GB)", "a100-80", "a10080gb", "nvidia-a100-80gb",
		},
		"GPU H100": {
			"NVIDIA H100 80GB HBM3", "NVIDIA H100 PCIe", "h100", "nvidia-h100-mega-80gb", "h100sxm5",
			"H100 SXM5 with NVLink",
		},
		"GPU H200":         {"NVIDIA H200", "NVIDIA H200 NVL", "nvidia-h200-141gb"},
		"GPU RTX_PRO_4500": {"NVIDIA RTX PRO 4500 Blackwell"},
		"GPU RTX_PRO_6000": {
			"NVIDIA RTX PRO 6000 Blackwell Server Edition", "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition",
			"rtxpro6000",
		},
		"GPU GB10":       {"NVIDIA GB10"},
		"AMD_GPU MI300X": {"AMD_Instinct_MI300X_OAM"},
		"TPU V5P":        {"tpu-v5p-slice"},
		"NEURON Inf2":    {"inf2", "AWS Inferentia2"},

		"GPU H100_NVL":            {"NVIDIA H100 NVL", "H100 94GB", "h100nvl"},
		"GPU H100_96G":            {"H100 96GB"},
		"GPU A30":                 {"NVIDIA A30", "a30 24GB"},
		"GPU L40":                 {"NVIDIA L40", "l40"},
		"GPU GB200":               {"NVIDIA GB200"},
		"GPU GH200":               {"NVIDIA GH200 480GB", "NVIDIA GH200 120GB", "gh200"},
		"GPU GH200_144G":          {"NVIDIA GH200 144G HBM3e"},
		"GPU B300":                {"NVIDIA B300 SXM6 AC"},
		"GPU A800_80G":            {"NVIDIA A800-SXM4-80GB", "a800-80"},
		"GPU H800_NVL":            {"NVIDIA H800 NVL"},
		"GPU H20_3E":              {"NVIDIA H20-3e"},
		"GPU P100":                {"P100", "Tesla P100-PCIE-16GB", "P100s", "GP100GL [Tesla P100 PCIe 12GB]"},
		"GPU V100S":               {"Tesla V100S-PCIE-32GB", "v100s"},
		"GPU RTX_3090":            {"RTX 3090 24G", "GeForce 3090", "RTX 3090s"},
		"GPU RTX_3090_TI":         {"RTX 3090 Ti"},
		"GPU RTX_2080_TI":         {"2080ti", "- TU102 [GeForce RTX 2080 Ti]"},
		"GPU RTX_2080_SUPER":      {"RTX 2080 Super"},
		"GPU RTX_4090_48GB":       {"RTX 4090 48GB"},
		"GPU RTX_4090_LAPTOP_GPU": {"NVIDIA GeForce RTX 4090 Laptop GPU"},
		"GPU RTX_6000_ADA":        {"NVIDIA RTX 6000 Ada Generation", "rtx6000ada"},
		"GPU RTX_A2000":           {"NVIDIA RTX A2000", "rtxa2000"},
		"GPU RTX_4090":            {"NVIDIA GeForce RTX 4090", "NVIDIA-GeForce-RTX-4090", "rtx_4090", "rtx4090"},
		"GPU GTX_1080_TI":         {"GeForce GTX 1080 Ti", "gtx1080ti", "GTX 1080Ti"},
		"GPU RTX_A6000":           {"A6000", "a6000", "NVIDIA RTX A6000 48GB"},
		"GPU A100_3G":             {"a100_3g"},
		"GPU A100_1G_5GB":         {"A100 1g.5gb"},
		"GPU H100_MIG":            {"h100_mig"},
		"GPU L40S_VGPU":           {"L40S vGPU"},
		"GPU QUADRO_RTX_6000":     {"Quadro RTX 6000"},
		"GPU A10_4Q":              {"NVIDIA A10-4Q"},
		"GPU GRID_A100D_80C":      {"GRID A100D-80C"},
		"TPU V5E":                 {"tpu-v5-lite-podslice"},
		"HABANA_GAUDI Gaudi2":     {"Gaudi2"},
		"NPU Ascend910B4":         {"Ascend910B4"},
		" Wormhole n300":          {"Wormhole n300"},
		"AMD_GPU MI250X or MI250": {"AMD Instinct MI250X / MI250"},
	} {
		for _, name := range names {
			p := catalog.Identify(name, 0)
			if got := string(p.Class) + " " + strings.Join(p.Models, " or "); got != want {
				t.Errorf("%q is %q, want %q", name, got, want)
			}
		}
	}
}

func TestEachCatalogNameIdentifiesItself(t *testing.T) {
	for _, a := range catalog.All() {
		p := catalog.Identify(strings.ToLower(a.Name), 0)
		if a.ShareOf == "" && (len(p.Models) != 1 || p.Models[0] != a.Name || p.Class != a.Class) {
			t.Errorf("%s is %+v", a.Name, p)
		}
	}
}

func TestMemorySettlesOnlyASizeThatTheNameOmits(t *testing.T) {
	for _, c := range []struct {
		name      string
		memoryMiB int64
		want      string
		unstated  bool
	}{
		{"A100", 0, "A100", true},
		{"A100", 40960, "A100", false},
		{"A100", 81920, "A100_80G", false},
		{"A100", 8 * 81920, "A100", true},
		{"A100 40GB", 81920, "A100", false},
		{"NVIDIA H100", 81559, "H100", false},
		{"NVIDIA H100", 95830, "H100_NVL", false},
	} {
		p := catalog.Identify(c.name, c.memoryMiB)
		if p.Models[0] != c.want || p.SizeUnstated != c.unstated || p.Class != api.GPU {
			t.Errorf("%+v: got %+v", c, p)
		}
	}
}
