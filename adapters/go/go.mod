module schedcheck.invalid/adapter

go 1.22
