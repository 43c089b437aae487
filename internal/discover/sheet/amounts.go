package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var (
	coreList  = regexp.MustCompile(`^\d+(-\d+|(, ?\d+){2}|, ?\d+-\d+)[\d, -]*$`)
	coresWord = regexp.MustCompile(`(?i)[\s-]*(cores?|v?cpus?|c)$`)
	// multiplied matches sockets and their cores, as in "2x32", or modules and their size, as in "16 x 32 GB".
	multiplied = regexp.MustCompile(`^(\d{1,3})\s*[xX×*]\s*(\d.*)$`)
	// breakdown matches what follows a total to explain it, as in "64 (2x32)".
	breakdown = regexp.MustCompile(`\s*\(\d{1,3}\s*[xX×*][^()]*\)$`)
	// sizeRemark matches the words after a size that tell the kind of memory or disk.
	sizeRemark = regexp.MustCompile(`(?i)(\s+\(?((lp|g)?ddr\d[\w-]*|hbm\w*|ecc|ram|l?r?dimms?|nvme|ssds?|hdds?|` +
		`sata|sas|(@\s*)?\d{4}\s?(mhz|mt/s))\)?)+$`)
)

// cutFactor splits "2x32" into 2 and "32". Text without a factor has the factor 1.
func cutFactor(cell string) (factor int64, rest string) {
	cell = breakdown.ReplaceAllString(cell, "")
	match := multiplied.FindStringSubmatch(cell)
	if match == nil {
		return 1, cell
	}
	factor, _ = strconv.ParseInt(match[1], 10, 64) // The pattern allows only digits.
	return factor, match[2]
}

// parseCores reads a count such as "64", "64 cores" or "2x32".
func parseCores(numbers table.Numbers, cell string) (int64, error) {
	factor, each := cutFactor(cell)
	cores, err := numbers.Count(coresWord.ReplaceAllString(each, ""))
	return factor * cores, err
}

func isCores(cell string) bool {
	_, err := parseCores(table.Numbers{}, cell)
	return err == nil || coreList.MatchString(cell)
}

func isSize(cell string) bool {
	_, err := table.Numbers{}.Size(sizeRemark.ReplaceAllString(cell, ""), "b", table.MemoryBase)
	return err == nil
}

func (s *sheet) setCPU(m *source.Machine, i int, cell string) error {
	if coreList.MatchString(cell) {
		m.Cores = cell
		return checkCores(api.ResourceInstance{Cores: &cell})
	}
	cores, err := parseCores(s.numbers, cell)
	if err != nil {
		message := source.MessageOf(err)
		message.Text += " Write the number of cores."
		return s.orKeepAsText(message.Err(), i)
	}
	if s.columns[i].unit == "milli" {
		if cores%1000 != 0 {
			s.report.Notef(s.table.ColumnPlace(i), source.WholeCoresNote)
		}
		cores /= 1000
	}
	m.CPU = cores
	if cores <= api.MaxCores {
		return nil
	}
	return checkCores(api.ResourceInstance{CPU: new(api.Quantity(strconv.FormatInt(cores, 10)))})
}

// checkCores applies the provider's rules here, where a problem can still name its cell.
func checkCores(instance api.ResourceInstance) error {
	instance.Name, instance.Type = "-", "-"
	if _, problems := demand.ParseInstance(instance, nil); len(problems) > 0 {
		return errors.New(problems[0].Detail)
	}
	return nil
}

func (s *sheet) multiplySockets(m *source.Machine, row table.Row) error {
	cores, err := parseCores(s.numbers, row.Cell(s.find(coresPerSocket)))
	if err != nil {
		return s.orKeepAsText(err, s.find(coresPerSocket))
	}
	socketCount, err := s.numbers.Count(row.Cell(s.find(sockets)))
	if err != nil {
		return fmt.Errorf("This row has no number of sockets in %s. Fill it in.", s.table.ColumnPlace(s.find(sockets)))
	}
	m.CPU = min(cores, api.MaxCores+1) * socketCount
	return nil
}

// memoryBytes also adds up modules, as in "16 x 32 GB". Several disks are not added up, since they may be mirrored.
func (s *sheet) memoryBytes(i int, cell string) (int64, error) {
	modules, each := cutFactor(cell)
	bytes, err := s.size(i, each, table.MemoryBase)
	if err == nil && modules > 1 && bytes > 1<<50 {
		return 0, fmt.Errorf("%s is too large. Check the unit.", spell.Quote(cell))
	}
	return modules * bytes, err
}

func (s *sheet) size(i int, cell string, base int64) (int64, error) {
	c := s.columns[i]
	if remark := sizeRemark.FindString(cell); remark != "" {
		cell = strings.TrimSuffix(cell, remark)
		s.report.Notef(s.table.ColumnPlace(i), "Words after a size, such as DDR5 or SSD, are left out.")
	}
	size, err := s.numbers.Size(cell, c.unit, base)
	switch {
	case errors.Is(err, table.ErrNoUnit):
		err = fmt.Errorf("%s has no unit. Write one, such as GB, in the cell or the header.", spell.Quote(cell))
		return 0, s.withAdvice(err, "If the column is in GB", i, c.role+" GB")
	case err != nil:
		return 0, s.orKeepAsText(err, i)
	case size.UsedBase && c.role != gpuMemory:
		s.report.Notef(s.table.ColumnPlace(i),
			"For %s, MB, GB and TB are read as powers of %d, which is how it is sold.", c.role, base)
	}
	return size.Bytes, nil
}
