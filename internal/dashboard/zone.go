package dashboard

import (
	"net/http"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/timezone"
)

const (
	// zoneCookie has the name of the time zone that the visitor last chose.
	zoneCookie = "dibs-time-zone"
	// zoneCookieLife is a little under the 400 days to which browsers cut the life of a cookie.
	zoneCookieLife = 365 * 24 * time.Hour
)

// chooseZone returns the time zone in which a page shows times: that of the address, or else the one that the
// browser remembers, or else UTC. It has the browser remember the zone of the address, where an empty one is UTC.
// If the address has an unknown zone, it returns the remembered one with the error.
func chooseZone(w http.ResponseWriter, r *http.Request) (*time.Location, error) {
	query := r.URL.Query()
	if !query.Has(zoneKey) {
		return rememberedZone(r), nil
	}
	zone, err := timezone.Load(strings.TrimSpace(query.Get(zoneKey)))
	if err != nil {
		return rememberedZone(r), err
	}
	// Like the session's cookie, this one sets no path.
	http.SetCookie(w, &http.Cookie{
		Name:     zoneCookie,
		Value:    zone.String(),
		MaxAge:   int(zoneCookieLife.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
		Secure:   r.TLS != nil,
	})
	return zone, nil
}

func rememberedZone(r *http.Request) *time.Location {
	cookie, err := r.Cookie(zoneCookie)
	if err != nil {
		return time.UTC
	}
	zone, err := timezone.Load(cookie.Value)
	if err != nil {
		return time.UTC
	}
	return zone
}

// zoneAbbreviation names the zone of a time briefly, such as CEST. A zone with no letters of its own is like UTC+04.
func zoneAbbreviation(t time.Time) string {
	name, _ := t.Zone()
	if strings.HasPrefix(name, "+") || strings.HasPrefix(name, "-") {
		return "UTC" + name
	}
	return name
}
