// Package datasources holds the provider's data sources, one to a file.
package datasources
