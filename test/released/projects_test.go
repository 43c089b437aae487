//go:build released

package released

// limitedTeam is the one project that may have a max_ttl.
const limitedTeam = "lab"

// teams are the projects that a scenario makes. Each has a member.
var teams = []string{"vision", "speech", limitedTeam}

const viewer = "viewer"

func member(project string) string { return project + "-member" }

func (s *scenario) createProjects() {
	for _, name := range teams {
		s.projects[name] = s.post(admin, projectsRoute, s.projectBody(name)).body.text("id")
		s.post(admin, tokensRoute, object{"name": member(name), "role": "member", "project": name})
	}
	s.post(admin, tokensRoute, object{"name": viewer, "role": "viewer"})
}

func (s *scenario) projectBody(name string) object {
	body := object{"name": name}
	if name == limitedTeam {
		s.maybe(85, body, "max_ttl", pick(s, "1h", "2h", "4h"))
	}
	s.maybe(20, body, "max_wait", pick(s, "30m", "2h"))
	s.maybe(20, body, "max_advance", pick(s, "30m", "2h"))
	if s.quotas && s.chance(70) {
		body["quota"] = s.quota()
	}
	return body
}

func (s *scenario) quota() object {
	quota := object{}
	s.maybe(40, quota, "instances", s.between(0, 3))
	s.maybe(25, quota, "cpu", pick(s, "24", "64", "128"))
	s.maybe(25, quota, "memory", pick(s, "128Gi", "512Gi"))
	devices := object{}
	for _, model := range []string{"H100", "A100", "L4", "T4", "Ascend910B4", "V5P", "V6E"} {
		s.maybe(90, devices, model, pick(s, 1.5, 4, 8, 8, 16))
	}
	s.maybe(75, quota, "devices", devices)
	return quota
}

// editProject gives a project new limits or, now and then, tries to delete it, which its member's token prevents.
func (s *scenario) editProject() {
	name := pick(s, teams...)
	path := projectsRoute + "/" + s.projects[name]
	if s.chance(10) {
		s.delete(admin, path)
		return
	}
	s.put(s.mostly(admin), path, s.projectBody(name))
}

func (s *scenario) project() string {
	return pick(s, "default", teams[0], teams[0], teams[1], limitedTeam)
}

// reader is a caller of any role.
func (s *scenario) reader() string { return pick(s, admin, admin, viewer, member(pick(s, teams...))) }

// mostly is a caller or, now and then, anyone at all.
func (s *scenario) mostly(caller string) string {
	if s.chance(6) {
		return s.reader()
	}
	return caller
}

// writerFor is a caller who, most likely, may change the claims of a project.
func (s *scenario) writerFor(project string) string {
	if project == "default" || s.chance(30) {
		return s.mostly(admin)
	}
	return s.mostly(member(project))
}
