package launch

// Pod is what Kubernetes must be told about a pod of one container.
type Pod struct {
	Image            string
	Requests, Limits map[string]string
	NodeSelector     map[string]string
	Tolerations      []Toleration
	// ShmSizeLimit is the size of a memory-backed volume at /dev/shm, or "" for none.
	ShmSizeLimit string
	Env          []Variable
	Warnings     []string
}

// Toleration lets a pod onto nodes that are tainted to keep their cards for those who ask.
type Toleration struct {
	Key      string `json:"key"`
	Operator string `json:"operator"`
	Effect   string `json:"effect"`
}

func newPod(shmBytes int64) Pod {
	p := Pod{Requests: map[string]string{}, Limits: map[string]string{}, NodeSelector: map[string]string{}}
	if shmBytes > 0 {
		p.ShmSizeLimit = byteQuantity(shmBytes)
	}
	return p
}

type (
	podSpec struct {
		Containers   [1]podContainer   `json:"containers"`
		NodeSelector map[string]string `json:"nodeSelector,omitempty"`
		Tolerations  []Toleration      `json:"tolerations,omitempty"`
		Volumes      []podVolume       `json:"volumes,omitempty"`
	}
	podContainer struct {
		Name      string     `json:"name"`
		Image     string     `json:"image,omitempty"`
		Env       []Variable `json:"env,omitempty"`
		Resources struct {
			Limits   map[string]string `json:"limits"`
			Requests map[string]string `json:"requests"`
		} `json:"resources"`
		VolumeMounts []podMount `json:"volumeMounts,omitempty"`
	}
	podMount struct {
		Name      string `json:"name"`
		MountPath string `json:"mountPath"`
	}
	podVolume struct {
		Name     string      `json:"name"`
		EmptyDir podEmptyDir `json:"emptyDir"`
	}
	podEmptyDir struct {
		Medium    string `json:"medium"`
		SizeLimit string `json:"sizeLimit"`
	}
)

// specJSON is the pod's spec. The API server accepts it once it has an image.
func (p Pod) specJSON() string {
	const shmVolume = "dshm"
	spec := podSpec{NodeSelector: p.NodeSelector, Tolerations: p.Tolerations}
	main := &spec.Containers[0]
	main.Name, main.Image, main.Env = "main", p.Image, p.Env
	main.Resources.Limits, main.Resources.Requests = p.Limits, p.Requests
	if p.ShmSizeLimit != "" {
		main.VolumeMounts = []podMount{{Name: shmVolume, MountPath: "/dev/shm"}}
		spec.Volumes = []podVolume{{Name: shmVolume, EmptyDir: podEmptyDir{Medium: "Memory", SizeLimit: p.ShmSizeLimit}}}
	}
	return encode(spec)
}
