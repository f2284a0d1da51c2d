package wire

// ReadImageFile is a call that the host answers. It takes an ImageFile and streams the file.
const ReadImageFile = "/image-file"

// ImageFile names a file of the apt repository that the host makes from a member's image.
type ImageFile struct {
	Member, Name string
}
