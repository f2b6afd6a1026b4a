window.config = {
  "routerBasename": null,
  "extensions": [],
  "modes": [],
  "customizationService": {},
  "showStudyList": true,
  "defaultDataSourceName": "pacs",
  "dataSources": [
    {
      "namespace": "@ohif/extension-default.dataSourcesModule.dicomweb",
      "sourceName": "pacs",
      "configuration": {
        "name": "pacs",
        "qidoRoot": "/dicom-web",
        "wadoRoot": "/dicom-web",
        "imageRendering": "wadors",
        "thumbnailRendering": "wadors",
        "enableStudyLazyLoad": true,
        "omitQuotationForMultipartRequest": true
      }
    }
  ]
};
