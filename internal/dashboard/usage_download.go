package dashboard

import (
	"bytes"
	"net/http"
	"strconv"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/usage"
)

// usageFile is the address of the usage page's numbers as CSV. It takes the same parameters.
const usageFile = "usage.csv"

// download is sent as a file in place of a page, so it has no template.
type download struct {
	// name has only letters, digits, hyphens and dots.
	name string
	csv  []byte
}

func (download) template() string { return "" }
func (d download) title() string  { return d.name }

func (d download) send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="`+d.name+`"`)
	w.Header().Set("Content-Length", strconv.Itoa(len(d.csv)))
	_, _ = w.Write(d.csv) // This fails only if the visitor has disconnected.
}

func (v *visit) usageDownload() (content, error) {
	request, err := v.usageRequest()
	if err != nil {
		return nil, err
	}
	keys := []string{request.Key}
	if unit := v.address.get(perKey); unit != "" {
		keys = []string{unit, request.Key}
	}
	report, err := v.readUsage(request.Period, keys...)
	if err != nil {
		return nil, err
	}
	var csv bytes.Buffer
	if err := usage.WriteCSV(&csv, report); err != nil {
		return nil, err
	}
	days := request.Period.First.Format(time.DateOnly) + "-to-" + request.Period.Last.Format(time.DateOnly)
	return download{name: "dibs-usage-" + days + ".csv", csv: csv.Bytes()}, nil
}
