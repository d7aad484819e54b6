"""What `import gdcli` offers. The commands are clients of the same functions."""
