package demand

import (
	"encoding/binary"
	"regexp"
	"strings"
)

// versionSyntax is that of semantic versions, but with any count of numbers, leading zeros and an optional v.
// Its groups are the numbers and the suffix. The build, after a plus sign, does not count.
var versionSyntax = regexp.MustCompile(
	`^[vV]?(\d+(?:\.\d+)*)(?:-([0-9A-Za-z][0-9A-Za-z._-]*))?(?:\+[0-9A-Za-z][0-9A-Za-z._-]*)?$`)

// canonicalVersion drops what does not tell versions apart: the v, leading zeros, numbers at the end that are 0,
// and the build. So v550.0 is 550, and 535.104.05 is 535.104.5.
func canonicalVersion(text string) (string, bool) {
	if text == "" || !strings.ContainsRune("vV"+decimalDigits, rune(text[0])) {
		return "", false // Most text is no version, and this is far quicker than the pattern.
	}
	groups := versionSyntax.FindStringSubmatch(text)
	if groups == nil {
		return "", false
	}
	canonical := withoutLeadingZeros(groups[1])
	for strings.HasSuffix(canonical, ".0") {
		canonical = strings.TrimSuffix(canonical, ".0")
	}
	if groups[2] != "" {
		canonical += "-" + withoutLeadingZeros(groups[2])
	}
	return canonical, true
}

// withoutLeadingZeros shortens every number in a text.
func withoutLeadingZeros(text string) string {
	var shortened strings.Builder
	for text != "" {
		run, isNumber := firstRun(text)
		text = text[len(run):]
		for isNumber && len(run) > 1 && run[0] == '0' {
			run = run[1:]
		}
		shortened.WriteString(run)
	}
	return shortened.String()
}

// firstRun is the digits with which a text starts, or else all that comes before its first digit.
func firstRun(text string) (run string, isNumber bool) {
	if rest := strings.TrimLeft(text, decimalDigits); rest != text {
		return text[:len(text)-len(rest)], true
	}
	if digit := strings.IndexAny(text, decimalDigits); digit >= 0 {
		return text[:digit], false
	}
	return text, false
}

// These bytes mark the pieces of a version's sort key. Their order is that of 1.2-rc1, 1.2, 1.2-91 and 1.2.1.
// All come before the characters of a suffix.
const (
	markPreRelease byte = iota + 1
	markRelease
	markRevision
	markNumber
)

// versionSortKey takes a canonical version. Numbers count by their value, also in a suffix: rc2 is before rc10.
// A suffix that starts with a digit is a packager's revision, as in the kernel 5.15.0-91, and no pre-release.
func versionSortKey(canonical string) string {
	numbers, suffix, hasSuffix := strings.Cut(canonical, "-")
	var key []byte
	for number := range strings.SplitSeq(numbers, ".") {
		key = appendNumber(key, number)
	}
	if !hasSuffix {
		return string(append(key, markRelease))
	}
	if _, isRevision := firstRun(suffix); isRevision {
		key = append(key, markRevision)
	} else {
		key = append(key, markPreRelease)
	}
	for suffix != "" {
		run, isNumber := firstRun(suffix)
		suffix = suffix[len(run):]
		if isNumber {
			key = appendNumber(key, run)
		} else {
			key = append(key, run...)
		}
	}
	return string(key)
}

// appendNumber writes the count of digits first, since the longer of two numbers is the greater.
func appendNumber(key []byte, digits string) []byte {
	key = append(key, markNumber)
	key = binary.BigEndian.AppendUint32(key, uint32(len(digits)))
	return append(key, digits...)
}
