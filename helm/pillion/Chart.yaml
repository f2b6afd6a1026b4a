apiVersion: v2
name: pillion
description: A PACS sidecar that outlines tumors and drafts reports. Not a certified medical device.
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [dicom, pacs, radiology]
